#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/load/memory_sources.h"
#include "src/rng/hash.h"

namespace isofeed::internal {

namespace {

constexpr size_t kMostDenseBytes = 64;

// Scalars are worth a copy of constant size.
template <size_t kKnownBytes>
void GatherRows(const std::byte* data, size_t row_bytes,
                absl::Span<const Piece> rows, std::byte* out) {
  if (kKnownBytes != 0) row_bytes = kKnownBytes;
  for (size_t i = 0; i < rows.size(); ++i)
    std::memcpy(out + i * row_bytes, data + rows[i].record * row_bytes,
                row_bytes);
}

class ArraySource final : public OnePartSource {
 public:
  ArraySource(Schema schema, std::vector<Array> arrays, uint64_t size)
      : OnePartSource(std::move(schema), {.name = "", .records = size}),
        arrays_(std::move(arrays)) {}

  void Read(absl::Span<const uint64_t> records, RowSink& sink) const override {
    for (size_t feature = 0; feature < arrays_.size(); ++feature) {
      if (!sink.wants(feature)) continue;
      const auto* data = static_cast<const std::byte*>(arrays_[feature].data);
      const size_t row_bytes = UnitBytes(schema()[feature]);
      for (size_t row = 0; row < records.size(); ++row)
        sink.Borrow(row, feature, data + records[row] * row_bytes, row_bytes);
    }
  }

  bool ReadDense(absl::Span<const Piece> rows,
                 absl::Span<std::byte* const> columns) const override {
    for (const Feature& feature : schema()) {
      if (UnitBytes(feature) > kMostDenseBytes) return false;
    }
    for (size_t feature = 0; feature < arrays_.size(); ++feature) {
      const size_t row_bytes = UnitBytes(schema()[feature]);
      const auto gather = row_bytes == 8   ? GatherRows<8>
                          : row_bytes == 4 ? GatherRows<4>
                                           : GatherRows<0>;
      gather(static_cast<const std::byte*>(arrays_[feature].data), row_bytes,
             rows, columns[feature]);
    }
    return true;
  }

  absl::StatusOr<uint64_t> Fingerprint(size_t /*part*/) const override {
    constexpr size_t kSamples = 16;
    constexpr size_t kSampleBytes = 1024;
    uint64_t fingerprint = 0;
    for (const Array& array : arrays_) {
      const std::string_view bytes(static_cast<const char*>(array.data),
                                   array.size_bytes);
      const size_t last_start =
          bytes.size() - std::min(bytes.size(), kSampleBytes);
      for (size_t i = 0; i <= kSamples; ++i)
        fingerprint =
            Mix64(fingerprint + HashName(bytes.substr(last_start * i / kSamples,
                                                      kSampleBytes)));
    }
    return fingerprint;
  }

  absl::StatusOr<Stamp> HashOfContent(size_t /*part*/) const override {
    Stamp hash;
    for (const Array& array : arrays_)
      hash = hash.With(std::string_view{static_cast<const char*>(array.data),
                                        array.size_bytes});
    return hash;
  }

  std::optional<std::vector<MemoryRegion>> Memory(
      size_t feature) const override {
    return {{MemoryRegion(static_cast<const std::byte*>(arrays_[feature].data),
                          arrays_[feature].size_bytes)}};
  }

 private:
  std::vector<Array> arrays_;
};

}  // namespace

absl::StatusOr<RecordSourcePtr> MakeArraySource(std::vector<Array> arrays) {
  if (arrays.empty()) return Invalid("there are no arrays; give at least one");
  Schema schema;
  for (const Array& array : arrays) schema.push_back(array.feature);
  ISOFEED_RETURN_IF_ERROR(ValidateSchema(schema));
  uint64_t size = 0;
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Array& array = arrays[i];
    const size_t row_bytes = UnitBytes(array.feature);
    const auto bad = [&](const auto&... why) {
      return Invalid("array \"", ToString({array.feature}), "\" ", why...);
    };
    if (array.feature.is_variable() || row_bytes == 0)
      return bad(
          "needs rows of a fixed size above 0; use FromSource for others");
    if (array.data == nullptr && array.size_bytes > 0)
      return bad("has a null data pointer");
    if (array.size_bytes % row_bytes != 0)
      return bad("has ", array.size_bytes,
                 " bytes, not a multiple of its rows' ", row_bytes,
                 "; check its shape");
    if (i == 0) size = array.size_bytes / row_bytes;
    if (array.size_bytes / row_bytes != size)
      return bad("has ", array.size_bytes / row_bytes,
                 " rows but the first has ", size,
                 "; give all the same number");
  }
  return std::make_shared<ArraySource>(std::move(schema), std::move(arrays),
                                       size);
}

}  // namespace isofeed::internal
