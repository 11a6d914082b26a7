#include "src/base/arena.h"

#include <algorithm>

namespace isofeed::internal {

void Arena::Grow(size_t size) {
  const size_t block_size = std::max({size + 16, capacity_ / 2, size_t{16384}});
  blocks_.emplace_back(new std::byte[block_size]);
  capacity_ += block_size;
  next_ = blocks_.back().get();
  left_ = block_size;
}

void Arena::Reset() {
  DropKept();
  if (blocks_.size() > 1) {
    // One block of the total size will hold the same work next time.
    const size_t total = capacity_;
    *this = Arena();
    Grow(total);
  } else if (!blocks_.empty()) {
    next_ = blocks_[0].get();
    left_ = capacity_;
  }
}

}  // namespace isofeed::internal
