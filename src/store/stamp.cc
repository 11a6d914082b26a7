#include "src/store/stamp.h"

#include <xxhash.h>

#include "absl/strings/str_cat.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

Stamp Stamp::With(std::string_view fact) const {
  const XXH128_hash_t own = XXH3_128bits(fact.data(), fact.size());
  const uint64_t words[] = {high, low, own.high64, own.low64};
  const XXH128_hash_t joined = XXH3_128bits(words, sizeof(words));
  return {joined.high64, joined.low64};
}

Stamp Stamp::With(uint64_t fact) const { return With(BytesOf(fact)); }

std::string Stamp::ToHex() const {
  return absl::StrCat(absl::Hex(high, absl::kZeroPad16),
                      absl::Hex(low, absl::kZeroPad16));
}

}  // namespace isofeed::internal
