#ifndef ISOFEED_SRC_REPLAY_CHUNK_H_
#define ISOFEED_SRC_REPLAY_CHUNK_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "isofeed/proto/recording.pb.h"
#include "src/order/planner.h"

namespace isofeed::internal {

// Collects steps, and packs them into columns of as few bits as they need.
class ChunkBuilder {
 public:
  void Add(const StepPlan& plan);
  size_t steps() const { return batch_sizes_.size(); }
  size_t pieces() const { return pieces_.size(); }

  // Appends the chunk's bytes to `out`, and starts a new one.
  void Finish(std::string& out);

 private:
  std::vector<uint64_t> batch_sizes_, valid_rows_, first_rows_, row_counts_,
      padded_lengths_;
  // Rows past its end have one piece each.
  std::vector<uint32_t> piece_counts_;
  size_t rows_ = 0;
  std::vector<Piece> pieces_;
  // The bits in which two of the pieces differ.
  Piece varying_ = {};
  proto::Chunk chunk_;
};

// Reads any step of one chunk without unpacking the others.
class ChunkReader {
 public:
  absl::Status Parse(absl::string_view bytes, uint64_t steps);

  // The rows of its global batch that the step has stored.
  RowRange StoredRows(size_t step) const;
  // Fills in the sizes of the plan's batch.
  void ReadShape(size_t step, StepPlan& plan) const;
  // Fills in its rows. Requires `rows` to be empty or stored.
  void ReadRows(size_t step, RowRange rows, StepPlan& plan) const;

 private:
  proto::Chunk chunk_;
  // Where each step's rows start, and, unless all have one, each row's pieces.
  std::vector<uint64_t> row_starts_;
  std::vector<uint64_t> piece_starts_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_CHUNK_H_
