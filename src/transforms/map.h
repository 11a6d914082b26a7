#ifndef ISOFEED_SRC_TRANSFORMS_MAP_H_
#define ISOFEED_SRC_TRANSFORMS_MAP_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/row.h"
#include "isofeed/pipeline/stage_options.h"
#include "src/load/loader.h"

namespace isofeed::internal {

// A user's function, in either form. One of the two is set.
struct MapCode {
  std::shared_ptr<const MapFunction> one = nullptr;
  std::shared_ptr<const MapManyFunction> many = nullptr;

  bool operator==(const MapCode&) const = default;
};

absl::StatusOr<LoaderPtr> MakeMapLoader(LoaderPtr input, std::string name,
                                        const MapOptions& options, MapCode code,
                                        uint64_t stage_id);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_TRANSFORMS_MAP_H_
