#ifndef ISOFEED_SRC_LOAD_MEMORY_SOURCES_H_
#define ISOFEED_SRC_LOAD_MEMORY_SOURCES_H_

// Sources that read no files.
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/source.h"
#include "isofeed/pipeline/sources.h"
#include "src/load/record_source.h"

namespace isofeed::internal {

// For a source that is all one part.
class OnePartSource : public RecordSource, public SourceIdentity {
 public:
  const Schema& schema() const final { return schema_; }
  uint64_t size() const final { return parts_[0].records; }
  const SourceIdentity& identity() const final { return *this; }
  const std::vector<SourcePart>& parts() const final { return parts_; }

 protected:
  OnePartSource(Schema schema, SourcePart part)
      : schema_(std::move(schema)), parts_{std::move(part)} {}

 private:
  Schema schema_;
  std::vector<SourcePart> parts_;
};

RecordSourcePtr MakeRangeSource(int64_t start, uint64_t count);

absl::StatusOr<RecordSourcePtr> MakeArraySource(std::vector<Array> arrays);

absl::StatusOr<RecordSourcePtr> MakeUserSource(
    std::shared_ptr<const Source> source);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_MEMORY_SOURCES_H_
