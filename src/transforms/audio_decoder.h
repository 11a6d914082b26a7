#ifndef ISOFEED_SRC_TRANSFORMS_AUDIO_DECODER_H_
#define ISOFEED_SRC_TRANSFORMS_AUDIO_DECODER_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/schema.h"
#include "src/transforms/audio_header.h"

namespace isofeed::internal {

// Both take a whole file and its header. A fault of the file gives a Damaged()
// error.

// Counts the frames by decoding them, in little memory. It stops soon after it
// has passed `most`.
absl::StatusOr<uint64_t> CountAudioFrames(std::string_view file,
                                          const AudioHeader& header,
                                          uint64_t most);

// Writes all the samples to `out`, with the channels interleaved. Requires
// `header.frames`, and a dtype of int16, int32 or float32.
absl::Status DecodeAudio(std::string_view file, const AudioHeader& header,
                         DType dtype, std::byte* out);

// The error for a file that holds other than the frames of its header.
absl::Status WrongFrameCount(uint64_t promised, uint64_t found);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_TRANSFORMS_AUDIO_DECODER_H_
