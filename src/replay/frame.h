#ifndef ISOFEED_SRC_REPLAY_FRAME_H_
#define ISOFEED_SRC_REPLAY_FRAME_H_

#include <cstddef>
#include <cstdint>

#include "absl/strings/string_view.h"
#include "src/replay/preamble.h"

namespace isofeed::internal {

// What stands before each payload of a recording, as it lies in the file.
struct Frame {
  enum Kind : uint32_t { kHeader = 1, kChunk = 2, kEnd = 3 };

  // Seeded by the frame's offset, so that a frame cannot move unnoticed.
  uint64_t OwnHash(uint64_t offset) const {
    return HashBytes(
        {reinterpret_cast<const char*>(this), offsetof(Frame, own_hash)},
        offset);
  }

  uint32_t kind = 0;
  uint32_t payload_bytes = 0;
  // A chunk's first step, how many the job took before it, and how many it has.
  uint64_t epoch = 0;
  uint64_t step = 0;
  uint64_t number = 0;
  uint64_t steps = 0;
  uint64_t payload_hash = 0;
  uint64_t own_hash = 0;
};
static_assert(sizeof(Frame) == 56);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_FRAME_H_
