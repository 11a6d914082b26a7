#ifndef ISOFEED_SRC_DELIVER_PAIR_MIXER_H_
#define ISOFEED_SRC_DELIVER_PAIR_MIXER_H_

#include <cstddef>
#include <cstdint>

#include "src/compile/compiled_pipeline.h"
#include "src/deliver/row_screen.h"
#include "src/deliver/slot.h"

namespace isofeed::internal {

// Carries out a pipeline's PairMixing on a chunk whose rows have been put in
// their places. It writes each pair's random draw into the slice. If the slice
// is for the host, it then mixes the rows. A GPU mixes them itself, after its
// conversions.
//
// A row's partner is the other row of its pair. A partner that belongs to
// another replica is loaded here too. A row whose partner is bad or masked
// stays as it is.
class PairMixer {
 public:
  PairMixer(const CompiledPipeline& pipeline, const RowScreen& screen,
            uint64_t seed, BatchSlice& slice, LoadContext& context)
      : pipeline_(pipeline),
        screen_(screen),
        seed_(seed),
        slice_(slice),
        plan_(slice.slot->plan),
        context_(context) {}

  // Mixes rows [begin, end) of the slice, which the context has just loaded.
  // The range may split a pair only at an end of the slice.
  void Mix(size_t begin, size_t end);

 private:
  // These take rows of the global batch.
  bool IsOwn(uint64_t row) const {
    return row - slice_.first_row < slice_.valid_rows;
  }
  absl::Span<const Piece> PiecesOf(uint64_t row) const;
  std::byte* CellOf(uint64_t row, size_t feature) const;
  absl::Status LoadPartner(uint64_t row);

  const CompiledPipeline& pipeline_;
  const RowScreen& screen_;
  uint64_t seed_;
  BatchSlice& slice_;
  const StepPlan& plan_;
  LoadContext& context_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_PAIR_MIXER_H_
