#ifndef ISOFEED_SRC_COMPILE_DESCRIPTION_H_
#define ISOFEED_SRC_COMPILE_DESCRIPTION_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/dataset.h"
#include "isofeed/pipeline/spec.h"
#include "isofeed/proto/pipeline.pb.h"
#include "src/compile/bindings.h"

namespace isofeed::internal {

struct CompiledPipeline;
struct CompileOptions;

class CompileCache;

std::shared_ptr<CompileCache> NewCompileCache();

// What a Dataset holds.
struct Description {
  proto::Pipeline spec;
  BoundCode code;
  // The first mistake made in building, kept until a status can be returned.
  absl::Status status;
  // The spec file, for messages.
  std::string origin;

  // Datasets that differ only in their seeds share one.
  std::shared_ptr<CompileCache> compiled = NewCompileCache();
};

absl::StatusOr<BoundCode> Bind(const Bindings& bindings);

// How builder functions make and read datasets.
class DatasetAccess {
 public:
  static const Description& Of(const Dataset& dataset) {
    return *dataset.description_;
  }

  static Dataset FromSpec(proto::Pipeline spec, BoundCode code,
                          std::string origin, const absl::Status& status = {});

  // A dataset whose first stage is `stage`. It takes over the code, the seed
  // and any error of `inputs`, whose stages the caller has copied into `stage`.
  static Dataset Start(proto::Stage stage,
                       const std::vector<Dataset>& inputs = {},
                       const BoundCode& code = {},
                       const absl::Status& status = {});

  static Dataset Append(const Dataset& dataset, proto::Stage stage,
                        const BoundCode& code = {},
                        const absl::Status& status = {});

  // Checks the stages and opens the sources, on the first call that succeeds.
  // An explicit preparation always does.
  static absl::StatusOr<std::shared_ptr<const CompiledPipeline>> Compiled(
      const Dataset& dataset, const CompileOptions& options);
  static absl::StatusOr<std::shared_ptr<const CompiledPipeline>> Compiled(
      const Dataset& dataset);
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_DESCRIPTION_H_
