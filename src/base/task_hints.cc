#include "src/base/task_hints.h"

#include <utility>

namespace isofeed::internal {

namespace {

thread_local TaskHints hints_of_thread;

}  // namespace

void AskForManyRows() { hints_of_thread.wants_many_rows = true; }

void NoteDecodedBlock() { hints_of_thread.decoded_block = true; }

TaskHints TakeTaskHints() { return std::exchange(hints_of_thread, {}); }

}  // namespace isofeed::internal
