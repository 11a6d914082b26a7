#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "src/base/features.h"
#include "src/base/status.h"
#include "src/compile/stage_table.h"
#include "src/transforms/pad.h"

namespace isofeed::internal {

// It names a feature of the finished batch, so SetBlankValues checks it.
absl::Status CompileFillMasked(const proto::Stage& /*stage*/,
                               Compiler& /*compiler*/, Chain& /*chain*/) {
  return absl::OkStatus();
}

absl::Status SetBlankValues(CompiledPipeline& pipeline, Chain& chain) {
  const Schema schema = chain.schema();
  std::vector<std::string>& values = pipeline.blank_values;
  values.resize(schema.size());
  for (size_t feature = 0; feature < schema.size(); ++feature) {
    // After a cast to a type that cannot hold the pad value, 0 stays.
    if (const auto pad = chain.pad_values.find(schema[feature].name);
        pad != chain.pad_values.end())
      values[feature] = PaddingBytes(schema[feature], pad->second).value_or("");
  }
  const auto fill = [&](const proto::FillMasked& spec) {
    ISOFEED_ASSIGN_OR_RETURN(const size_t feature,
                             FindFeature(schema, spec.feature()));
    if (schema[feature].is_variable() &&
        std::ranges::count(pipeline.padded_features, feature) == 0)
      return Invalid("\"", ToString({schema[feature]}),
                     "\" varies in length, and so is empty in a masked row; "
                     "pad it, or name another feature");
    ISOFEED_ASSIGN_OR_RETURN(values[feature],
                             PaddingBytes(schema[feature], spec.value()));
    return absl::OkStatus();
  };
  for (const proto::Stage& stage : pipeline.spec.stages()) {
    if (stage.has_fill_masked())
      ISOFEED_RETURN_IF_ERROR(
          At(fill(stage.fill_masked()), "the fill_masked stage"));
  }
  for (std::string& value : values) {
    if (value.find_first_not_of('\0') == std::string::npos) value.clear();
  }
  // A GPU's conversion gives 0 for a masked row, so one of a feature with
  // another value runs on the CPU.
  std::vector<Conversion> for_gpu;
  std::ranges::copy_if(chain.deferred, std::back_inserter(for_gpu),
                       [&](const Conversion& conversion) {
                         return values[conversion.feature].empty();
                       });
  std::erase_if(chain.deferred, [&](const Conversion& conversion) {
    return values[conversion.feature].empty();
  });
  ISOFEED_RETURN_IF_ERROR(chain.Settle());
  chain.deferred = std::move(for_gpu);
  return absl::OkStatus();
}

}  // namespace isofeed::internal

namespace isofeed {

Dataset Dataset::FillMasked(const std::string& feature, double value) const {
  proto::Stage stage;
  stage.mutable_fill_masked()->set_feature(feature);
  stage.mutable_fill_masked()->set_value(value);
  return internal::DatasetAccess::Append(*this, std::move(stage));
}

}  // namespace isofeed
