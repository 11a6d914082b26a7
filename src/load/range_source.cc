#include <cstring>

#include "src/load/memory_sources.h"

namespace isofeed::internal {

namespace {

class RangeSource final : public OnePartSource {
 public:
  RangeSource(int64_t start, uint64_t count)
      : OnePartSource(
            {{.name = "value", .dtype = DType::kInt64}},
            {.name = "", .records = count, .stamp = Stamp().With(start)}),
        start_(start) {}

  void Read(absl::Span<const uint64_t> records, RowSink& sink) const override {
    RowSink local = sink;  // Stores through bytes cannot alias a local.
    for (size_t row = 0; row < records.size(); ++row) {
      const uint64_t value = start_ + records[row];
      std::memcpy(local.Allocate(row, 0, sizeof(value)), &value, sizeof(value));
    }
  }

  bool ReadDense(absl::Span<const Piece> rows,
                 absl::Span<std::byte* const> columns) const override {
    auto* values = reinterpret_cast<uint64_t*>(columns[0]);
    const uint64_t start = start_;
#pragma GCC unroll 4
    for (const Piece& row : rows) *values++ = start + row.record;
    return true;
  }

  absl::StatusOr<uint64_t> Fingerprint(size_t /*part*/) const override {
    return 0;
  }
  std::optional<uint64_t> VersionForFilterCache() const override {
    return start_;
  }

 private:
  uint64_t start_;
};

}  // namespace

RecordSourcePtr MakeRangeSource(int64_t start, uint64_t count) {
  return std::make_shared<RangeSource>(start, count);
}

}  // namespace isofeed::internal
