#ifndef ISOFEED_SRC_BASE_MANY_ROWS_H_
#define ISOFEED_SRC_BASE_MANY_ROWS_H_

// Lets code that costs much for each call, such as a tokeniser or a query, tell
// whoever divides rows among threads, without a parameter in every function
// between the two. It affects only speed.

namespace isofeed::internal {

// Such code calls this each time that it runs.
void AskForManyRows();

// Whether code on this thread has asked since this was last called.
bool TakeRequestForManyRows();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_MANY_ROWS_H_
