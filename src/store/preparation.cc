#include "src/store/preparation.h"

#include "isofeed/sharding/replica.h"

namespace isofeed::internal {

size_t OwnPieces(const Preparation& preparation, size_t count) {
  return RowsOf({preparation.task, preparation.tasks}, count).size();
}

size_t PieceInTurn(const Preparation& preparation, size_t count, size_t turn) {
  const RowRange own = RowsOf({preparation.task, preparation.tasks}, count);
  if (turn < own.size()) return own.begin + turn;
  return (own.begin + count - 1 - (turn - own.size())) % count;
}

}  // namespace isofeed::internal
