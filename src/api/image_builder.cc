#include <string>
#include <utility>

#include "isofeed/pipeline/dataset.h"
#include "isofeed/proto/pipeline.pb.h"
#include "src/api/description.h"
#include "src/image/options.h"

namespace isofeed {

Dataset Dataset::Image(const std::string& feature,
                       const ImageOptions& options) const {
  proto::Stage stage;
  *stage.mutable_image() = internal::image::ToProto(feature, options);
  return internal::DatasetAccess::Append(*this, std::move(stage));
}

}  // namespace isofeed
