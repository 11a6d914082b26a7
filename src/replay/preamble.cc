#include "src/replay/preamble.h"

#include <xxhash.h>

#include <bit>
#include <cstring>

#include "absl/strings/match.h"
#include "src/base/status.h"

namespace isofeed::internal {

static_assert(std::endian::native == std::endian::little,
              "stored integers are copied as they lie in memory");

std::string Preamble::Bytes() const {
  return magic +
         std::string(reinterpret_cast<const char*>(&version), sizeof(version));
}

absl::Status Preamble::Check(absl::string_view bytes) const {
  if (bytes.size() < kSize && absl::StartsWith(Bytes(), bytes))
    return Damaged("this ", noun, " is cut short, at ", bytes.size(),
                   " bytes; use another copy");
  if (bytes.size() < kSize || !absl::StartsWith(bytes, magic)) {
    for (const Preamble& other : {kCheckpointPreamble, kRecordingPreamble}) {
      if (absl::StartsWith(bytes, other.magic) && bytes.size() >= kSize)
        return Invalid("it is a ", other.noun, "; give a ", noun);
    }
    return Invalid("it does not start with \"", magic, "\"; give an isofeed ",
                   noun);
  }
  uint32_t found = 0;
  std::memcpy(&found, bytes.data() + kSize - sizeof(found), sizeof(found));
  if (found > version)
    return Refused("it has ", noun, " format version ", found,
                   ", but this isofeed reads only up to version ", version,
                   "; upgrade it");
  if (found == 0)
    return Damaged(
        "this ", noun,
        " is damaged, as there is no format version 0; use another copy");
  return absl::OkStatus();
}

uint64_t HashBytes(absl::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace isofeed::internal
