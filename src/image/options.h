#ifndef ISOFEED_SRC_IMAGE_OPTIONS_H_
#define ISOFEED_SRC_IMAGE_OPTIONS_H_

#include <string>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/image.h"

namespace isofeed::proto {
class Image;
}  // namespace isofeed::proto

namespace isofeed::internal::image {

// Leaves out the values that are at their defaults.
proto::Image ToProto(const std::string& feature, const ImageOptions& options);

// Fills in the defaults, and checks every value.
absl::StatusOr<ImageOptions> FromProto(const proto::Image& spec);

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_OPTIONS_H_
