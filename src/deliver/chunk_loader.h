#ifndef ISOFEED_SRC_DELIVER_CHUNK_LOADER_H_
#define ISOFEED_SRC_DELIVER_CHUNK_LOADER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <utility>

#include "src/compile/compiled_pipeline.h"
#include "src/deliver/resident.h"
#include "src/deliver/slot.h"

namespace isofeed::internal {

// (source, record) pairs whose rows are masked without being read.
using MaskedRecords = std::set<std::pair<uint32_t, uint64_t>>;

// Loads runs of rows into their own places in a slot. Thread-safe.
class ChunkLoader {
 public:
  // Without a loader, it only writes the mask.
  ChunkLoader(const CompiledPipeline& pipeline, LoaderPtr loader,
              const ResidentImage& resident, MaskedRecords masked,
              uint64_t seed)
      : pipeline_(pipeline),
        loader_(std::move(loader)),
        resident_(resident),
        masked_(std::move(masked)),
        seed_(seed) {}

  // Loads rows [begin, end) of the shard.
  void Load(Shard& shard, size_t begin, size_t end, LoadContext& context) const;

  // Makes rows [begin, end) of the shard zero, and clears their mask.
  static void Blank(Shard& shard, size_t begin, size_t end);

 private:
  bool IsMasked(absl::Span<const Piece> pieces) const;
  bool LoadDense(Shard& shard, size_t begin, size_t end, Arena& arena) const;
  absl::Span<RowRef> RowsToLoad(Shard& shard, size_t begin, size_t end,
                                LoadContext& context) const;
  void PlaceColumn(Shard& shard, size_t feature, size_t begin,
                   absl::Span<const RowRef> rows, Cell* cells,
                   const LoadContext& context) const;

  const CompiledPipeline& pipeline_;
  LoaderPtr loader_;
  const ResidentImage& resident_;
  MaskedRecords masked_;
  uint64_t seed_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_CHUNK_LOADER_H_
