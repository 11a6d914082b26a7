#ifndef ISOFEED_TESTS_IMAGE_RUN_STAGE_H_
#define ISOFEED_TESTS_IMAGE_RUN_STAGE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/schema.h"
#include "isofeed/rng/rng.h"
#include "tests/image/picture.h"

namespace isofeed::image_testing {

struct StageRun {
  Schema schema;
  std::vector<absl::StatusOr<Picture>> rows;
  bool used_random = false;
};

// Runs the stage with the text `spec` on one record for each of `cells`. Every
// feature of `schema` has those cells.
absl::StatusOr<StageRun> RunStage(const std::string& spec, const Schema& schema,
                                  const std::vector<std::string>& cells);

// The draws that RunStage gives to a record.
Rng RngOf(uint64_t record);

inline Schema EncodedSchema() { return {{"x", DType::kUint8, {kVariable}}}; }

inline Schema SchemaOf(const Picture& picture) {
  return {
      {"x", DType::kUint8, {picture.height, picture.width, picture.channels}}};
}

// RunStage on one file, or on one decoded picture.
absl::StatusOr<Picture> RunOn(const std::string& file,
                              const std::string& spec = "");
absl::StatusOr<Picture> RunOn(const Picture& picture, const std::string& spec);

}  // namespace isofeed::image_testing

#endif  // ISOFEED_TESTS_IMAGE_RUN_STAGE_H_
