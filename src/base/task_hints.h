#ifndef ISOFEED_SRC_BASE_TASK_HINTS_H_
#define ISOFEED_SRC_BASE_TASK_HINTS_H_

// Lets code that loads rows tell whoever divides the rows among threads what
// kind of work it does, without a parameter in every function between the two.
// The hints affect only speed.

namespace isofeed::internal {

struct TaskHints {
  bool wants_many_rows = false;
  bool decoded_block = false;
};

// Code that costs much for each call, such as a tokeniser or a query, calls
// this each time that it runs.
void AskForManyRows();

// Says that this task has decoded a whole block, which later tasks will find in
// a cache. So some tasks take far longer than others.
void NoteDecodedBlock();

// What code on this thread has said since this was last called.
TaskHints TakeTaskHints();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_TASK_HINTS_H_
