#ifndef ISOFEED_SRC_STORE_POSIX_MAPPING_H_
#define ISOFEED_SRC_STORE_POSIX_MAPPING_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace isofeed::internal {

struct MappedRange;

// A read-only mapping of a file that survives the file's shrinking.
//
// Touching a page that the file no longer has raises SIGBUS. A handler puts
// zeros there and marks the mapping as lost, so that the reader can report an
// error. Every other SIGBUS goes on to the handler that was there before.
class Mapping {
 public:
  // Null if the process's budget of mappings or of bytes is spent, or if the
  // file cannot be mapped.
  static std::unique_ptr<Mapping> Create(int fd, size_t size);

  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  const std::byte* data() const { return data_; }

  // False once the file has lost bytes. A cut inside a page raises no signal
  // but zeroes the page's rest, so this also looks at the file's end.
  bool intact() const {
    const bool same = *canary_ == canary_value_;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return same && !lost_->load(std::memory_order_relaxed);
  }

  // How many faults the handler has absorbed in this process.
  static uint64_t Faults();

 private:
  Mapping(const std::byte* data, size_t size, MappedRange* range);

  const std::byte* data_;
  size_t size_;
  MappedRange* range_;
  const std::atomic<bool>* lost_;
  // The last byte of the last page that is not zero, if there is one.
  const volatile uint8_t* canary_ = nullptr;
  uint8_t canary_value_ = 0;
};

size_t PageBytes();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_POSIX_MAPPING_H_
