#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/load/memory_sources.h"
#include "src/rng/hash.h"

namespace isofeed::internal {

namespace {

class UserSource final : public RecordSource {
 public:
  explicit UserSource(std::shared_ptr<const Source> source)
      : source_(std::move(source)),
        schema_(source_->schema()),
        size_(source_->size()) {}

  const Schema& schema() const override { return schema_; }
  uint64_t size() const override { return size_; }

  void Read(absl::Span<const uint64_t> records, RowSink& sink) const override {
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

  absl::StatusOr<std::vector<SourcePart>> Parts() const override {
    return std::vector<SourcePart>{{"", size_, HashName(source_->version())}};
  }

  std::optional<uint64_t> Stamp() const override {
    const std::string version = source_->version();
    return version.empty() ? std::nullopt : std::optional(HashName(version));
  }

  std::optional<std::vector<uint32_t>> Lengths(size_t feature) const override {
    std::vector<uint32_t> lengths;
    for (uint64_t record = 0; record < size_; ++record) {
      const std::optional<uint64_t> length = source_->Length(feature, record);
      if (!length || *length > kMaxCellBytes) return std::nullopt;
      lengths.push_back(*length);
    }
    return lengths;
  }

 private:
  std::shared_ptr<const Source> source_;
  Schema schema_;
  uint64_t size_;
};

}  // namespace

absl::StatusOr<RecordSourcePtr> MakeUserSource(
    std::shared_ptr<const Source> source) {
  if (source == nullptr) return Invalid("the source is null");
  RecordSourcePtr adapted;
  ISOFEED_RETURN_IF_ERROR(Guarded([&] {
    adapted = std::make_shared<UserSource>(std::move(source));
    return ValidateSchema(adapted->schema());
  }));
  return adapted;
}

}  // namespace isofeed::internal
