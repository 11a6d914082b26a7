#ifndef ISOFEED_SRC_IMAGE_BMP_DECODER_H_
#define ISOFEED_SRC_IMAGE_BMP_DECODER_H_

#include "src/image/decoder_types.h"

namespace isofeed::internal::image {

// Decode, for bytes that start as a BMP does, and always to RGB. `choose` must
// limit the size.
absl::StatusOr<Pixels> DecodeBmp(Encoded bytes, ChooseBox choose,
                                 Buffer& buffer);

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_BMP_DECODER_H_
