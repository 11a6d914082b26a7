#ifndef ISOFEED_SRC_REPLAY_PREAMBLE_H_
#define ISOFEED_SRC_REPLAY_PREAMBLE_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace isofeed::internal {

// The first bytes of a stored file: a magic string and a format version.
struct Preamble {
  static constexpr size_t kSize = 12;

  std::string Bytes() const;
  // Names the newer version, or the other kind of file, that it finds instead.
  absl::Status Check(absl::string_view bytes) const;

  const char* magic;
  const char* noun;
  uint32_t version;
};

inline constexpr Preamble kCheckpointPreamble = {"ISOFEEDC", "checkpoint", 1};
inline constexpr Preamble kRecordingPreamble = {"ISOFEEDR", "recording", 1};

// XXH3, 64 bits.
uint64_t HashBytes(absl::string_view bytes, uint64_t seed = 0);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_PREAMBLE_H_
