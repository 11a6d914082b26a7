#include <mutex>
#include <utility>

#include "src/base/features.h"
#include "src/base/identified.h"
#include "src/base/shared_arrays.h"
#include "src/base/status.h"
#include "src/load/memory_sources.h"
#include "src/rng/hash.h"

namespace isofeed::internal {

namespace {

class UserSource final : public OnePartSource, public KnownLengths {
 public:
  explicit UserSource(std::shared_ptr<const Source> source)
      : OnePartSource(source->schema(),
                      {.name = "", .records = source->size()}),
        source_(std::move(source)) {}

  void Read(absl::Span<const uint64_t> records, RowSink& sink) const override {
    sink.WantAll();  // The user's code writes every feature.
    const auto writers = sink.arena().Array<RowWriter>(records.size());
    for (size_t row = 0; row < records.size(); ++row)
      std::construct_at(&writers[row], sink.Writer(row));
    const absl::Status together =
        Guarded([&] { return source_->Read(records, writers); });
    for (size_t row = 0; row < records.size(); ++row) {
      // Which rows share a call depends on timing, so the blame must not.
      absl::Status status = together;
      if (!status.ok() && records.size() > 1)
        status = Guarded([&] {
          return source_->Read(records.subspan(row, 1),
                               writers.subspan(row, 1));
        });
      if (status.ok()) status = sink.CheckWritten(row);
      if (!status.ok()) sink.Fail(row, std::move(status));
    }
  }

  absl::StatusOr<uint64_t> Fingerprint(size_t /*part*/) const override {
    return HashName(source_->version());
  }

  std::optional<uint64_t> VersionForFilterCache() const override {
    const std::string version = source_->version();
    return version.empty() ? std::nullopt : std::optional(HashName(version));
  }

  std::shared_ptr<const void> owner() const override {
    const auto* identified =
        dynamic_cast<const IdentifiedSource*>(source_.get());
    return identified != nullptr ? identified->identity : nullptr;
  }

  bool may_change_unnoticed() const override {
    return source_->version().empty();
  }

  const KnownLengths* lengths() const override { return this; }

  bool CopyLengths(size_t feature, uint64_t first,
                   absl::Span<uint32_t> out) const override {
    for (uint32_t& value : out) {
      const std::optional<uint64_t> length = source_->Length(feature, first++);
      if (!length || *length > kMaxCellBytes) return false;
      value = *length;
    }
    return true;
  }

 private:
  std::shared_ptr<const Source> source_;
};

}  // namespace

absl::StatusOr<RecordSourcePtr> MakeUserSource(
    std::shared_ptr<const Source> source) {
  if (source == nullptr) return Invalid("the source is null");
  if (const auto* shared = dynamic_cast<const SharedArrays*>(source.get())) {
    std::call_once(shared->opening,
                   [&] { shared->opened = MakeArraySource(shared->arrays); });
    ISOFEED_RETURN_IF_ERROR(
        At(shared->opened.status(), "source \"", shared->name, "\""));
    return shared->opened;
  }
  RecordSourcePtr adapted;
  ISOFEED_RETURN_IF_ERROR(Guarded([&] {
    adapted = std::make_shared<UserSource>(std::move(source));
    return ValidateSchema(adapted->schema());
  }));
  return adapted;
}

}  // namespace isofeed::internal
