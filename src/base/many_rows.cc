#include "src/base/many_rows.h"

#include <utility>

namespace isofeed::internal {

namespace {

thread_local bool many_rows_requested = false;

}  // namespace

void AskForManyRows() { many_rows_requested = true; }

bool TakeRequestForManyRows() {
  return std::exchange(many_rows_requested, false);
}

}  // namespace isofeed::internal
