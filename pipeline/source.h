#ifndef ISOFEED_PIPELINE_SOURCE_H_
#define ISOFEED_PIPELINE_SOURCE_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "isofeed/pipeline/row.h"
#include "isofeed/pipeline/schema.h"

namespace isofeed {

// Your own records, with random access. Methods are called from many threads at
// once, and a record must read the same every time.
class Source {
 public:
  virtual ~Source() = default;

  virtual Schema schema() const = 0;
  virtual uint64_t size() const = 0;

  // Writes records[i] to rows[i]. After an error or an exception, the records
  // are read again one by one to find the row at fault. DataLossError marks a
  // bad record, which Dataset::MaskBadRecords can mask.
  virtual absl::Status Read(absl::Span<const uint64_t> records,
                            absl::Span<RowWriter> rows) const = 0;

  // Any text that changes when the data does. Checkpoints and recordings keep
  // a hash of it, and refuse data whose version differs.
  virtual std::string version() const { return ""; }

  // Returns a record's first extent of a variable-length feature, if you know
  // it without reading the record. If this returns nullopt, a pipeline that
  // packs or buckets reads every record once when it starts.
  virtual std::optional<uint64_t> Length(size_t /*feature*/,
                                         uint64_t /*record*/) const {
    return std::nullopt;
  }
};

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_SOURCE_H_
