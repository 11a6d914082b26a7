#ifndef ISOFEED_SRC_DELIVER_CHUNK_LOADER_H_
#define ISOFEED_SRC_DELIVER_CHUNK_LOADER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "src/compile/compiled_pipeline.h"
#include "src/deliver/resident.h"
#include "src/deliver/row_screen.h"
#include "src/deliver/slot.h"
#include "src/load/stage_clock.h"
#include "src/store/block_cache.h"

namespace isofeed::internal {

// Loads chunks, which are runs of consecutive rows, into their places in a
// slice. Thread-safe.
class ChunkLoader {
 public:
  // If `loader` is null, Load writes only the mask.
  ChunkLoader(const CompiledPipeline& pipeline, LoaderPtr loader,
              const ResidentImage& resident, MaskedRecords masked,
              uint64_t seed, StageTotals* stage_totals)
      : pipeline_(pipeline),
        loader_(std::move(loader)),
        resident_(resident),
        screen_(pipeline, std::move(masked)),
        seed_(seed),
        stage_totals_(stage_totals) {}

  // Loads rows [begin, end) of the slice. `offload` may be null.
  void Load(BatchSlice& slice, size_t begin, size_t end, LoadContext& context,
            Offload* offload) const;

  // Fills rows [begin, end) of the slice with their blank values, and clears
  // their mask.
  static void Blank(BatchSlice& slice, size_t begin, size_t end);

  // The features that loading takes from each source, in the pipeline's order.
  std::vector<FeatureSet> NeededFeatures() const;

 private:
  static constexpr uint64_t kKeptDocumentBytes = uint64_t{256} << 20;

  // Tries Loader::LoadDense, and returns whether that has loaded the rows.
  bool LoadDense(BatchSlice& slice, size_t begin, size_t end,
                 Arena& arena) const;
  // Gives the rows that pass the screen, and fails the others in `context`.
  absl::Span<RowRef> RowsToLoad(BatchSlice& slice, size_t begin, size_t end,
                                LoadContext& context) const;
  // Moves one feature's loaded cells to their places in the slice. A ragged
  // feature's cells are only noted in the slot, for GatherRagged.
  void PlaceColumn(BatchSlice& slice, size_t feature, size_t begin,
                   absl::Span<const RowRef> rows, Cell* cells,
                   const LoadContext& context) const;

  const CompiledPipeline& pipeline_;
  LoaderPtr loader_;
  const ResidentImage& resident_;
  RowScreen screen_;
  uint64_t seed_;
  StageTotals* stage_totals_;
  mutable BlockCache documents_{kKeptDocumentBytes};
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_CHUNK_LOADER_H_
