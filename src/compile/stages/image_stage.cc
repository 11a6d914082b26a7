#include "src/image/image_stage.h"

#include "absl/status/status.h"
#include "src/base/status.h"
#include "src/compile/stage_table.h"
#include "src/image/options.h"

namespace isofeed::internal {

absl::Status CompileImage(const proto::Stage& stage, Compiler& compiler,
                          Chain& chain) {
  compiler.pipeline().decodes_images = true;
  ISOFEED_RETURN_IF_ERROR(chain.Settle());
  ISOFEED_ASSIGN_OR_RETURN(chain.branch.loader,
                           MakeImageLoader(chain.branch.loader, stage.image(),
                                           compiler.StageId("image", chain)));
  return absl::OkStatus();
}

}  // namespace isofeed::internal

namespace isofeed {

using internal::DatasetAccess;

Dataset Dataset::Image(const std::string& feature,
                       const ImageOptions& options) const {
  proto::Stage stage;
  *stage.mutable_image() = internal::image::ToProto(feature, options);
  return DatasetAccess::Append(*this, std::move(stage));
}

}  // namespace isofeed
