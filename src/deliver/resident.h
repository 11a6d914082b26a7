#ifndef ISOFEED_SRC_DELIVER_RESIDENT_H_
#define ISOFEED_SRC_DELIVER_RESIDENT_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "src/compile/compiled_pipeline.h"
#include "src/deliver/format.h"

namespace isofeed::internal {

// The regions of source memory that GPUs gather rows from. A GPU that keeps a
// copy of them lays them out in one block, of size() bytes.
class ResidentImage {
 public:
  struct Part {
    MemoryRegion memory;
    // Where the region starts in that block.
    size_t offset;
  };

  // Goes through the columns that the CPU would gather. If a column's cells lie
  // in fixed source memory that still fits in `budget` bytes, it sets the
  // column's ColumnFormat::gather to `gather`. Returns the memory of all those
  // columns.
  static ResidentImage Choose(const CompiledPipeline& pipeline,
                              ColumnFormat::Gather gather, uint64_t budget,
                              std::vector<ColumnFormat>& columns);

  // In order of address.
  const std::vector<Part>& parts() const { return parts_; }
  size_t size() const { return size_; }

  // The offset in the block of a host address, which must lie inside one of the
  // parts.
  uint64_t OffsetOf(const std::byte* address) const {
    // Rows come from random parts, so this search must not branch on them.
    const Part* part = parts_.data();
    for (size_t count = parts_.size(); count > 1; count -= count / 2) {
      part += part[count / 2].memory.data() <= address ? count / 2 : 0;
    }
    return part->offset + (address - part->memory.data());
  }

 private:
  explicit ResidentImage(std::vector<MemoryRegion> regions);

  std::vector<Part> parts_;
  size_t size_ = 0;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_RESIDENT_H_
