#ifndef ISOFEED_PIPELINE_ROW_H_
#define ISOFEED_PIPELINE_ROW_H_

#include <cstddef>
#include <functional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "isofeed/pipeline/schema.h"
#include "isofeed/rng/rng.h"

namespace isofeed {

namespace internal {
struct Cell;
class RowSink;
}  // namespace internal

// Rows number their features from 0, in the order that the stage or source
// declared them. A wrong number, type or length throws std::invalid_argument,
// which the pipeline reports as that row's error. Views of a row are valid
// until the function that received it returns.

// One row, to read.
class Row {
 public:
  const Schema& schema() const { return *schema_; }

  // The feature's values, flattened in C order.
  template <typename T>
  absl::Span<const T> Read(size_t feature) const {
    const auto bytes = Bytes(feature, DTypeOf<T>());
    return absl::Span<const T>(reinterpret_cast<const T*>(bytes.data()),
                               bytes.size() / sizeof(T));
  }

  // The same, for callers that know the type only at run time.
  absl::Span<const std::byte> Bytes(size_t feature, DType dtype) const;

 private:
  friend class internal::RowSink;
  Row(const Schema* schema, internal::Cell* const* columns, size_t row)
      : schema_(schema), columns_(columns), row_(row) {}

  const Schema* schema_;
  internal::Cell* const* columns_;
  size_t row_;
};

// One row, to fill. Every feature must be written.
class RowWriter {
 public:
  const Schema& schema() const;

  // Returns zeroed room for the feature's values, which is in the batch itself
  // where possible. For a variable-length feature, give this row's first extent
  // as `length`.
  template <typename T>
  absl::Span<T> Write(size_t feature, int64_t length = kVariable) {
    const auto bytes = Bytes(feature, DTypeOf<T>(), length);
    return absl::Span<T>(reinterpret_cast<T*>(bytes.data()),
                         bytes.size() / sizeof(T));
  }

  // The same, for callers that know the type only at run time.
  absl::Span<std::byte> Bytes(size_t feature, DType dtype,
                              int64_t length = kVariable);

 private:
  friend class internal::RowSink;
  RowWriter(internal::RowSink* sink, size_t row) : sink_(sink), row_(row) {}

  internal::RowSink* sink_;
  size_t row_;
};

// Makes a row's new features. It runs on many threads at once, and must depend
// only on `in` and `rng`. The draws of `rng` follow from the seed, the map's
// name, the row's records and the epoch. An error or an exception reaches the
// trainer at that row's step. Return a DataLossError to mark a bad record,
// which Dataset::MaskBadRecords can mask.
using MapFunction =
    std::function<absl::Status(const Row& in, RowWriter& out, Rng& rng)>;

// Like MapFunction, for code that is quicker with many rows in one call, such
// as a tokeniser. Which rows share a call depends on timing, so out[i] must
// depend only on in[i] and rngs[i]. After an error or an exception, the rows
// are mapped again one by one to find the row at fault.
using MapManyFunction = std::function<absl::Status(
    absl::Span<const Row> in, absl::Span<RowWriter> out, absl::Span<Rng> rngs)>;

// Says whether to keep a row. It runs on many threads at once, and must depend
// only on the row.
using Predicate = std::function<absl::StatusOr<bool>(const Row& row)>;

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_ROW_H_
