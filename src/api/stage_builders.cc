// Dataset's methods that add a stage.
#include <utility>

#include "src/api/description.h"
#include "src/base/status.h"

namespace isofeed {

using internal::DatasetAccess;

Dataset Dataset::Shuffle(const ShuffleOptions& options) const {
  proto::Stage stage;
  proto::Shuffle& spec = *stage.mutable_shuffle();
  spec.set_fixed(options.fixed);
  spec.set_name(options.name);
  spec.set_block(options.block);
  spec.set_window(options.window);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::Repeat(uint64_t count) const {
  proto::Stage stage;
  proto::Repeat& spec = *stage.mutable_repeat();
  if (count != kEndless) spec.set_count(count);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::Take(uint64_t count) const {
  if (count == kEndless) return *this;
  proto::Stage stage;
  stage.mutable_take()->set_count(count);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::Skip(uint64_t count) const {
  proto::Stage stage;
  stage.mutable_skip()->set_count(count);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::Shard(uint64_t count, uint64_t index) const {
  proto::Stage stage;
  stage.mutable_shard()->set_count(count);
  stage.mutable_shard()->set_index(index);
  return DatasetAccess::Append(*this, std::move(stage));
}

std::vector<Dataset> Dataset::Split(const std::vector<double>& weights,
                                    uint64_t seed) const {
  std::vector<Dataset> parts;
  for (size_t part = 0; part < weights.size(); ++part) {
    proto::Stage stage;
    stage.mutable_split()->mutable_weights()->Assign(weights.begin(),
                                                     weights.end());
    stage.mutable_split()->set_part(part);
    stage.mutable_split()->set_seed(seed);
    parts.push_back(DatasetAccess::Append(*this, std::move(stage)));
  }
  return parts;
}

Dataset Dataset::Enumerate(const std::string& feature, int64_t start) const {
  proto::Stage stage;
  stage.mutable_enumerate();
  if (feature != "index") stage.mutable_enumerate()->set_feature(feature);
  stage.mutable_enumerate()->set_start(start);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::Select(const std::vector<std::string>& features) const {
  proto::Stage stage;
  stage.mutable_select()->mutable_features()->Assign(features.begin(),
                                                     features.end());
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::Rename(const std::string& feature,
                        const std::string& name) const {
  proto::Stage stage;
  stage.mutable_rename()->set_feature(feature);
  stage.mutable_rename()->set_name(name);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::Cache(uint64_t max_bytes) const {
  proto::Stage stage;
  stage.mutable_cache()->set_max_bytes(max_bytes);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::Map(const std::string& name, const MapOptions& options,
                     MapFunction function) const {
  proto::Stage stage;
  proto::Map& spec = *stage.mutable_map();
  spec.set_name(name);
  spec.mutable_inputs()->Assign(options.inputs.begin(), options.inputs.end());
  for (const Feature& feature : options.outputs) {
    proto::Feature& output = *spec.add_outputs();
    output.set_name(feature.name);
    output.set_dtype(static_cast<proto::DType>(feature.dtype));
    output.mutable_shape()->Assign(feature.shape.begin(), feature.shape.end());
  }
  internal::BoundCode code;
  code.maps[name] = std::make_shared<const MapFunction>(std::move(function));
  return DatasetAccess::Append(*this, std::move(stage), code);
}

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

Dataset Dataset::Batch(uint64_t size, Remainder remainder) const {
  proto::Stage stage;
  stage.mutable_batch()->set_size(size);
  stage.mutable_batch()->set_remainder(
      static_cast<proto::Batch::Remainder>(remainder));
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::Prefetch(int depth) const {
  proto::Stage stage;
  stage.mutable_prefetch()->set_depth(depth);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::MaskBadRecords(uint64_t limit) const {
  proto::Stage stage;
  stage.mutable_mask_bad_records()->set_limit(limit);
  return DatasetAccess::Append(*this, std::move(stage));
}

}  // namespace isofeed
