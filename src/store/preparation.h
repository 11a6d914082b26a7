#ifndef ISOFEED_SRC_STORE_PREPARATION_H_
#define ISOFEED_SRC_STORE_PREPARATION_H_

#include <cstddef>
#include <memory>

#include "src/store/progress.h"

namespace isofeed::internal {

// This process's place in the passes that prepare a pipeline's data.
struct Preparation {
  // The pieces of each pass are divided among `tasks` processes.
  int task = 0;
  int tasks = 1;
  // Set by an explicit Prepare, which stores all that it works out, and writes
  // to the folder where a spec publishes it.
  bool is_explicit = false;
  // Whether to leave a snapshot's other parts to the tasks that own them.
  bool leaves_other_shares = false;
  std::shared_ptr<Progress> progress = std::make_shared<Progress>();
};

// How many of a pass's `count` pieces are this task's own.
size_t OwnPieces(const Preparation& preparation, size_t count);

// The piece that this task takes in its `turn`. Its own come first. Then it
// goes backwards through those of the other tasks, so that it meets each of
// them only once, and finishes their work if they are slow or dead.
size_t PieceInTurn(const Preparation& preparation, size_t count, size_t turn);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_PREPARATION_H_
