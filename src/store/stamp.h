#ifndef ISOFEED_SRC_STORE_STAMP_H_
#define ISOFEED_SRC_STORE_STAMP_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace isofeed::internal {

// A 128-bit hash that names one version of some data, or of something worked
// out from data. What is stored under a stamp never changes.
struct Stamp {
  // The stamp of this and one more fact.
  Stamp With(std::string_view fact) const;
  Stamp With(uint64_t fact) const;
  Stamp With(const Stamp& fact) const { return With(fact.high).With(fact.low); }

  // 32 hex digits.
  std::string ToHex() const;

  // NOLINTNEXTLINE(modernize-use-nullptr): it sees a 0 that is not there.
  auto operator<=>(const Stamp&) const = default;

  uint64_t high = 0;
  uint64_t low = 0;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_STAMP_H_
