#include <algorithm>
#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/compile/stage_table.h"

namespace isofeed::internal {

namespace {

absl::Status Defer(absl::StatusOr<Conversion> conversion, Chain& chain) {
  ISOFEED_RETURN_IF_ERROR(conversion.status());
  if (!conversion->mean.empty())
    chain.pad_values.erase(conversion->output.name);
  if (conversion->mean.empty() && conversion->from == conversion->output.dtype)
    return absl::OkStatus();
  const auto earlier =
      std::find_if(chain.deferred.begin(), chain.deferred.end(),
                   [&](const Conversion& other) {
                     return other.feature == conversion->feature;
                   });
  if (earlier != chain.deferred.end()) {
    if (std::optional<Conversion> fused = earlier->FusedWith(*conversion)) {
      *earlier = *std::move(fused);
      return absl::OkStatus();
    }
    ISOFEED_RETURN_IF_ERROR(chain.Settle());
  }
  if (conversion->output.is_variable()) {
    ISOFEED_ASSIGN_OR_RETURN(
        chain.branch.loader,
        MakeConvertLoader(chain.branch.loader, *conversion));
  } else {
    chain.deferred.push_back(*std::move(conversion));
  }
  return absl::OkStatus();
}

NormalizeOptions NormalizeOptionsOf(const proto::Normalize& spec) {
  return {.scale = spec.has_scale() ? spec.scale() : 1,
          .mean = {spec.mean().begin(), spec.mean().end()},
          .stddev = {spec.stddev().begin(), spec.stddev().end()},
          .dtype = spec.dtype() == proto::DTYPE_UNSPECIFIED
                       ? DType::kFloat32
                       : static_cast<DType>(spec.dtype()),
          .channels_first = spec.channels_first()};
}

}  // namespace

absl::Status CompileCast(const proto::Stage& stage, Compiler& /*compiler*/,
                         Chain& chain) {
  return Defer(Conversion::Cast(chain.schema(), stage.cast().feature(),
                                static_cast<DType>(stage.cast().dtype())),
               chain);
}

absl::Status CompileNormalize(const proto::Stage& stage, Compiler& /*compiler*/,
                              Chain& chain) {
  return Defer(
      Conversion::Normalize(chain.schema(), stage.normalize().feature(),
                            NormalizeOptionsOf(stage.normalize())),
      chain);
}

}  // namespace isofeed::internal

namespace isofeed {

using internal::DatasetAccess;

Dataset Dataset::Cast(const std::string& feature, DType dtype) const {
  proto::Stage stage;
  stage.mutable_cast()->set_feature(feature);
  stage.mutable_cast()->set_dtype(static_cast<proto::DType>(dtype));
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::Normalize(const std::string& feature,
                           const NormalizeOptions& options) const {
  proto::Stage stage;
  proto::Normalize& spec = *stage.mutable_normalize();
  spec.set_feature(feature);
  if (options.scale != 1) spec.set_scale(options.scale);
  spec.mutable_mean()->Assign(options.mean.begin(), options.mean.end());
  spec.mutable_stddev()->Assign(options.stddev.begin(), options.stddev.end());
  if (options.dtype != DType::kFloat32)
    spec.set_dtype(static_cast<proto::DType>(options.dtype));
  spec.set_channels_first(options.channels_first);
  return DatasetAccess::Append(*this, std::move(stage));
}

}  // namespace isofeed
