#ifndef ISOFEED_SRC_TRANSFORMS_MAP_H_
#define ISOFEED_SRC_TRANSFORMS_MAP_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/dataset.h"
#include "src/load/loader.h"

namespace isofeed::internal {

// Applies a user's function to each row.
absl::StatusOr<LoaderPtr> MakeMapLoader(
    LoaderPtr input, std::string name, const MapOptions& options,
    std::shared_ptr<const MapFunction> function, uint64_t stage_id);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_TRANSFORMS_MAP_H_
