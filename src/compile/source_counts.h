// Counts what each source has given, from the rows that are planned.

#ifndef ISOFEED_SRC_COMPILE_SOURCE_COUNTS_H_
#define ISOFEED_SRC_COMPILE_SOURCE_COUNTS_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "isofeed/pipeline/checksum.h"
#include "src/compile/compiled_pipeline.h"

namespace isofeed::internal {

struct LeafCount {
  uint32_t leaf;
  SourceTally given;
};

// Replaces `out` by the counts of some rows, in which a leaf may come several
// times. A look-up in a stored table may throw.
void CountLeaves(const CompiledPipeline& pipeline, const Rows& rows,
                 std::vector<LeafCount>& out);

// Running totals of such counts.
class SourceTotals {
 public:
  void Add(absl::Span<const LeafCount> counts);
  // It has an entry for each of the pipeline's sources, but not for the counter
  // of an enumerate stage.
  std::map<std::string, SourceTally> ByName(
      const CompiledPipeline& pipeline) const;

 private:
  std::vector<SourceTally> leaves_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_SOURCE_COUNTS_H_
