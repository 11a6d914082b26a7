#ifndef ISOFEED_SRC_BASE_ARENA_H_
#define ISOFEED_SRC_BASE_ARENA_H_

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/types/span.h"

namespace isofeed::internal {

// Scratch memory that is freed all at once. Reset keeps the capacity, so a
// steady workload stops allocating. Not thread-safe.
class Arena {
 public:
  // Uninitialised, and aligned to 16 bytes.
  std::byte* Bytes(size_t size) {
    size = (size + 15) & ~size_t{15};
    if (size >= left_) Grow(size);
    std::byte* result = next_;
    next_ += size;
    left_ -= size;
    return result;
  }

  template <typename T>
  absl::Span<T> Array(size_t count) {
    static_assert(std::is_trivially_destructible_v<T>);
    return {reinterpret_cast<T*>(Bytes(count * sizeof(T))), count};
  }

  // Keeps an object alive until DropKept or Reset, so that its bytes can be
  // used like the arena's own.
  void Keep(std::shared_ptr<const void> owner) {
    kept_.push_back(std::move(owner));
  }
  void DropKept() { kept_.clear(); }

  void Reset();

 private:
  void Grow(size_t size);

  std::vector<std::unique_ptr<std::byte[]>> blocks_;
  std::vector<std::shared_ptr<const void>> kept_;
  size_t capacity_ = 0;
  std::byte* next_ = nullptr;
  size_t left_ = 0;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_ARENA_H_
