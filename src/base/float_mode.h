#ifndef ISOFEED_SRC_BASE_FLOAT_MODE_H_
#define ISOFEED_SRC_BASE_FLOAT_MODE_H_

#include <cstdint>

namespace isofeed::internal {

// Gives this thread IEEE's default arithmetic for a scope. A program linked
// with -ffast-math flushes subnormals to zero, which would change results.
class StandardFloatMode {
 public:
  StandardFloatMode() : saved_(Get()) {
    if (saved_ != kStandard) Set(kStandard);
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;
  ~StandardFloatMode() {
    if (saved_ != kStandard) Set(saved_);
  }

 private:
#if defined(__x86_64__)
  static constexpr uint64_t kStandard = 0x1F80;
  // The low six bits only report past exceptions.
  static uint64_t Get() { return __builtin_ia32_stmxcsr() & ~0x3FU; }
  static void Set(uint64_t mode) { __builtin_ia32_ldmxcsr(mode); }
#elif defined(__aarch64__)
  static constexpr uint64_t kStandard = 0;
  static uint64_t Get() {
    uint64_t mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void Set(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#error "isofeed supports x86-64 and AArch64"
#endif

  uint64_t saved_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_FLOAT_MODE_H_
