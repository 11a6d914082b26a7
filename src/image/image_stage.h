#ifndef ISOFEED_SRC_IMAGE_IMAGE_STAGE_H_
#define ISOFEED_SRC_IMAGE_IMAGE_STAGE_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "src/load/loader.h"

namespace isofeed::proto {
class Image;
}  // namespace isofeed::proto

namespace isofeed::internal {

// Decodes and augments one feature of `input`. `stage_id` keys the draws.
absl::StatusOr<LoaderPtr> MakeImageLoader(LoaderPtr input,
                                          const proto::Image& spec,
                                          uint64_t stage_id);

// Such as "libjpeg-turbo 2.1.5, libpng 1.6.39".
std::string ImageDecoderVersions();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_IMAGE_IMAGE_STAGE_H_
