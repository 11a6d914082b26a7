#ifndef ISOFEED_SRC_TRANSFORMS_CONVERSION_H_
#define ISOFEED_SRC_TRANSFORMS_CONVERSION_H_

#include <cstddef>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/dataset.h"
#include "src/load/loader.h"
#include "src/transforms/convert_value.h"

namespace isofeed::internal {

// A cast or a normalisation of one feature, which either the CPU or a GPU runs.
struct Conversion {
  static absl::StatusOr<Conversion> Cast(const Schema& schema,
                                         const std::string& feature,
                                         DType dtype);
  static absl::StatusOr<Conversion> Normalize(const Schema& schema,
                                              const std::string& feature,
                                              const NormalizeOptions& options);

  // One conversion with the same result as this one and then `next`, if any.
  std::optional<Conversion> FusedWith(const Conversion& next) const;

  // It points into this.
  ConvertPlan Plan() const;

  bool operator==(const Conversion&) const = default;

  size_t feature = 0;
  DType from = DType::kUint8;
  Feature output = {};
  bool channels_first = false;
  float scale = 1;
  // One for each channel. Empty for a cast.
  std::vector<float> mean = {};
  std::vector<float> gain = {};
};

// Runs the conversion on the CPU.
absl::StatusOr<LoaderPtr> MakeConvertLoader(LoaderPtr input,
                                            const Conversion& conversion);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_TRANSFORMS_CONVERSION_H_
