#ifndef ISOFEED_SRC_TRANSFORMS_PAD_H_
#define ISOFEED_SRC_TRANSFORMS_PAD_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/load/loader.h"

namespace isofeed::internal {

// The bytes of one value of the feature's dtype. Fails if it is out of range,
// or a fraction for an integer.
absl::StatusOr<std::string> PaddingBytes(const Feature& feature, double value);

// Pads features[i] to the step's padded length i with values[i], and adds its
// true length as NAME_length.
absl::StatusOr<LoaderPtr> MakePadLoader(LoaderPtr input,
                                        const std::vector<size_t>& features,
                                        std::vector<std::string> values);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_TRANSFORMS_PAD_H_
