#ifndef ISOFEED_SRC_BASE_SPIN_H_
#define ISOFEED_SRC_BASE_SPIN_H_

#include <mutex>

namespace isofeed::internal {

inline void CpuRelax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// For locks held for far less time than a sleep takes.
inline void LockSoon(std::unique_lock<std::mutex>& lock) {
  for (int pauses = 1; pauses <= 256; pauses *= 2) {
    if (lock.try_lock()) return;
    for (int i = 0; i < pauses; ++i) CpuRelax();
  }
  lock.lock();
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_SPIN_H_
