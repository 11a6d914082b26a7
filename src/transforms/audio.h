#ifndef ISOFEED_SRC_TRANSFORMS_AUDIO_H_
#define ISOFEED_SRC_TRANSFORMS_AUDIO_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/stage_options.h"
#include "src/load/loader.h"

namespace isofeed::internal {

inline constexpr uint64_t kDefaultMaxSamples = uint64_t{1} << 28;
// The limit is libsndfile's.
inline constexpr uint32_t kMaxAudioChannels = 1024;

// Decodes a uint8[-1] feature. Requires checked options, with `max_samples`
// set. With `reads_heads`, it asks its input for only the head of each file
// where a length or a sample rate is all that is wanted.
absl::StatusOr<LoaderPtr> MakeAudioLoader(LoaderPtr input, size_t feature,
                                          const AudioOptions& options,
                                          bool reads_heads);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_TRANSFORMS_AUDIO_H_
