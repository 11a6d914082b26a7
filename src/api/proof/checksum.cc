#include "isofeed/pipeline/checksum.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "src/base/status.h"

namespace isofeed {

std::string Checksum::ToHex() const {
  return absl::StrFormat("%016x%016x", high, low);
}

absl::StatusOr<Checksum> Checksum::FromHex(const std::string& hex) {
  if (hex.size() != 32 ||
      !std::all_of(hex.begin(), hex.end(), absl::ascii_isxdigit)) {
    return internal::Invalid("\"", hex,
                             "\" is not a checksum; give 32 hex digits");
  }
  return Checksum{std::stoull(hex.substr(0, 16), nullptr, 16),
                  std::stoull(hex.substr(16), nullptr, 16)};
}

}  // namespace isofeed
