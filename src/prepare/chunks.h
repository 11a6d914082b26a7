#ifndef ISOFEED_SRC_PREPARE_CHUNKS_H_
#define ISOFEED_SRC_PREPARE_CHUNKS_H_

#include <cstdint>
#include <functional>

#include "absl/status/status.h"

namespace isofeed::internal {

// Calls visit(begin, end) from many threads, for runs of rows that together
// cover those below `count`. The runs start in rising order. Their length
// follows how long they take, from `least_rows` up, so that memory stays small
// and an interrupt is soon noticed. They are longer if `visit` runs code that
// calls AskForManyRows. Returns the error of the earliest run that fails.
absl::Status ForEachChunk(
    uint64_t count, uint64_t least_rows,
    const std::function<absl::Status(uint64_t begin, uint64_t end)>& visit);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_PREPARE_CHUNKS_H_
