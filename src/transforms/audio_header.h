#ifndef ISOFEED_SRC_TRANSFORMS_AUDIO_HEADER_H_
#define ISOFEED_SRC_TRANSFORMS_AUDIO_HEADER_H_

// libsndfile takes a truncated WAV file for a shorter clip, and wants the whole
// file at hand. So isofeed reads the few fields that give a clip's size itself.

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"

namespace isofeed::internal {

struct AudioHeader {
  bool operator==(const AudioHeader&) const = default;

  // Where the WAV or FLAC data starts, after any ID3 tag.
  uint64_t start = 0;
  uint32_t sample_rate = 0;
  uint32_t channels = 0;
  bool holds_floats = false;
  // The samples in each channel. Empty if only decoding can tell.
  std::optional<uint64_t> frames = {};
};

// `head` is the start of a file of `size` bytes. It gives nothing if the header
// goes on beyond `head`, which never happens if that is the whole file. Any
// error is a Damaged() one.
absl::StatusOr<std::optional<AudioHeader>> ReadAudioHeader(
    std::string_view head, uint64_t size);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_TRANSFORMS_AUDIO_HEADER_H_
