// A C program's own sources, maps and predicates, and the rows that they get.

#include <utility>

#include "src/c/objects.h"

namespace isofeed::c {

namespace {

// A callback's context, which is released when its last user has gone.
using SharedContext = std::shared_ptr<void>;

SharedContext ShareContext(void* context, isofeed_release_function release) {
  return {context, [release](void* held) {
            if (release != nullptr) release(held);
          }};
}

absl::StatusOr<Feature> FeatureFromC(const isofeed_feature& feature) {
  if (feature.name == nullptr)
    return internal::Invalid("a feature's name is NULL; give it one");
  if (feature.rank < 0 || (feature.rank > 0 && feature.shape == nullptr))
    return internal::Invalid("feature \"", feature.name, "\" has the rank ",
                             feature.rank,
                             "; give 0 for a scalar, or else a shape with so "
                             "many extents");
  ISOFEED_ASSIGN_OR_RETURN(const DType dtype, DTypeFromC(feature.dtype));
  return Feature{
      feature.name, dtype, {feature.shape, feature.shape + feature.rank}};
}

class CallbackSource final : public Source {
 public:
  CallbackSource(Schema schema, uint64_t records, std::string version,
                 isofeed_read_function read, SharedContext context)
      : schema_(std::move(schema)),
        records_(records),
        version_(std::move(version)),
        read_(read),
        context_(std::move(context)) {}

  Schema schema() const override { return schema_; }
  uint64_t size() const override { return records_; }
  std::string version() const override { return version_; }

  absl::Status Read(absl::Span<const uint64_t> records,
                    absl::Span<RowWriter> rows) const override {
    for (size_t i = 0; i < records.size(); ++i)
      ISOFEED_RETURN_IF_ERROR(
          FromError(read_(context_.get(), records[i],
                          reinterpret_cast<isofeed_row_writer*>(&rows[i]))));
    return absl::OkStatus();
  }

 private:
  Schema schema_;
  uint64_t records_;
  std::string version_;
  isofeed_read_function read_;
  SharedContext context_;
};

// As Call, for a body that takes the shared context. The context is released if
// the call fails, even for a missing argument.
template <typename Body>
isofeed_error* CallWithContext(const char* function,
                               std::initializer_list<Required> arguments,
                               void* context, isofeed_release_function release,
                               const Body& body) noexcept {
  try {
    const SharedContext shared = ShareContext(context, release);
    return Call(function, arguments, [&] { return body(shared); });
  } catch (...) {
    return CurrentError();
  }
}

template <typename Table, typename Code>
absl::Status AddOnce(Table& table, const char* name, Code code) {
  if (table.emplace(name, std::move(code)).second) return absl::OkStatus();
  return internal::Invalid("the name \"", name,
                           "\" is bound already; give each its own");
}

Rng& RngFromC(isofeed_rng* rng) { return *reinterpret_cast<Rng*>(rng); }

}  // namespace

}  // namespace isofeed::c

using isofeed::c::AddOnce;
using isofeed::c::Call;
using isofeed::c::CallWithContext;
using isofeed::c::FromError;
using isofeed::c::RngFromC;
using isofeed::c::SharedContext;

isofeed_error* isofeed_bindings_new(isofeed_bindings** bindings) {
  return Call(__func__, {ISOFEED_REQUIRED(bindings)}, [&] {
    *bindings = new isofeed_bindings;
    return absl::OkStatus();
  });
}

void isofeed_bindings_free(isofeed_bindings* bindings) { delete bindings; }

isofeed_error* isofeed_bindings_add_source(
    isofeed_bindings* bindings, const char* name,
    const isofeed_feature* features, size_t feature_count, uint64_t records,
    const char* version, isofeed_read_function read, void* context,
    isofeed_release_function release) {
  return CallWithContext(
      __func__,
      {ISOFEED_REQUIRED(bindings), ISOFEED_REQUIRED(name),
       ISOFEED_REQUIRED(features), ISOFEED_REQUIRED(read)},
      context, release, [&](const SharedContext& shared) -> absl::Status {
        isofeed::Schema schema;
        for (size_t i = 0; i < feature_count; ++i) {
          ISOFEED_ASSIGN_OR_RETURN(schema.emplace_back(),
                                   isofeed::c::FeatureFromC(features[i]));
        }
        return AddOnce(bindings->value.sources, name,
                       std::make_shared<isofeed::c::CallbackSource>(
                           std::move(schema), records,
                           version == nullptr ? "" : version, read, shared));
      });
}

isofeed_error* isofeed_bindings_add_array(isofeed_bindings* bindings,
                                          const char* source,
                                          const isofeed_feature* feature,
                                          const void* data, size_t size_bytes) {
  return Call(__func__,
              {ISOFEED_REQUIRED(bindings), ISOFEED_REQUIRED(source),
               ISOFEED_REQUIRED(feature), ISOFEED_REQUIRED(data)},
              [&]() -> absl::Status {
                ISOFEED_ASSIGN_OR_RETURN(isofeed::Feature own,
                                         isofeed::c::FeatureFromC(*feature));
                bindings->value.arrays[source].push_back(
                    {std::move(own), data, size_bytes});
                return absl::OkStatus();
              });
}

isofeed_error* isofeed_bindings_add_map(isofeed_bindings* bindings,
                                        const char* name,
                                        isofeed_map_function map, void* context,
                                        isofeed_release_function release) {
  return CallWithContext(
      __func__,
      {ISOFEED_REQUIRED(bindings), ISOFEED_REQUIRED(name),
       ISOFEED_REQUIRED(map)},
      context, release, [&](const SharedContext& shared) {
        return AddOnce(
            bindings->value.maps, name,
            [map, shared](const isofeed::Row& in, isofeed::RowWriter& out,
                          isofeed::Rng& rng) {
              return FromError(map(shared.get(),
                                   reinterpret_cast<const isofeed_row*>(&in),
                                   reinterpret_cast<isofeed_row_writer*>(&out),
                                   reinterpret_cast<isofeed_rng*>(&rng)));
            });
      });
}

isofeed_error* isofeed_bindings_add_predicate(
    isofeed_bindings* bindings, const char* name,
    isofeed_predicate_function predicate, void* context,
    isofeed_release_function release) {
  return CallWithContext(
      __func__,
      {ISOFEED_REQUIRED(bindings), ISOFEED_REQUIRED(name),
       ISOFEED_REQUIRED(predicate)},
      context, release, [&](const SharedContext& shared) {
        return AddOnce(
            bindings->value.predicates, name,
            [predicate,
             shared](const isofeed::Row& row) -> absl::StatusOr<bool> {
              bool keep = false;
              ISOFEED_RETURN_IF_ERROR(FromError(predicate(
                  shared.get(), reinterpret_cast<const isofeed_row*>(&row),
                  &keep)));
              return keep;
            });
      });
}

isofeed_error* isofeed_row_read(const isofeed_row* row, size_t feature,
                                int32_t dtype, const void** values,
                                size_t* count) {
  return Call(__func__,
              {ISOFEED_REQUIRED(row), ISOFEED_REQUIRED(values),
               ISOFEED_REQUIRED(count)},
              [&]() -> absl::Status {
                ISOFEED_ASSIGN_OR_RETURN(const isofeed::DType type,
                                         isofeed::c::DTypeFromC(dtype));
                const auto bytes =
                    reinterpret_cast<const isofeed::Row*>(row)->Bytes(feature,
                                                                      type);
                *values = bytes.data();
                *count = bytes.size() / isofeed::SizeOf(type);
                return absl::OkStatus();
              });
}

isofeed_error* isofeed_row_write(isofeed_row_writer* row, size_t feature,
                                 int32_t dtype, int64_t length, void** values,
                                 size_t* count) {
  return Call(__func__,
              {ISOFEED_REQUIRED(row), ISOFEED_REQUIRED(values),
               ISOFEED_REQUIRED(count)},
              [&]() -> absl::Status {
                ISOFEED_ASSIGN_OR_RETURN(const isofeed::DType type,
                                         isofeed::c::DTypeFromC(dtype));
                const auto bytes =
                    reinterpret_cast<isofeed::RowWriter*>(row)->Bytes(
                        feature, type, length);
                *values = bytes.data();
                *count = bytes.size() / isofeed::SizeOf(type);
                return absl::OkStatus();
              });
}

uint64_t isofeed_rng_bits64(isofeed_rng* rng) { return RngFromC(rng).Bits64(); }

uint64_t isofeed_rng_below(isofeed_rng* rng, uint64_t bound) {
  return RngFromC(rng).Below(bound);
}

double isofeed_rng_uniform(isofeed_rng* rng, double low, double high) {
  return RngFromC(rng).Uniform(low, high);
}

double isofeed_rng_normal(isofeed_rng* rng, double mean, double stddev) {
  return RngFromC(rng).Normal(mean, stddev);
}
