// Dataset's methods that add a stage that plans on lengths or verdicts.

#include <filesystem>
#include <utility>

#include "isofeed/pipeline/dataset.h"
#include "src/api/description.h"
#include "src/base/status.h"

namespace isofeed {

namespace {

using internal::DatasetAccess;

template <typename Options, typename Spec>
void SetPadding(const Options& options, Spec& spec) {
  for (const Padding& padding : options.padding) {
    proto::Padding& added = *spec.add_padding();
    added.set_feature(padding.feature);
    added.set_length(padding.length);
    added.set_value(padding.value);
  }
  if (options.multiple != 1) spec.set_multiple(options.multiple);
  spec.set_remainder(static_cast<proto::Batch::Remainder>(options.remainder));
}

}  // namespace

Dataset Dataset::Filter(const std::string& name, const FilterOptions& options,
                        Predicate predicate) const {
  proto::Stage stage;
  proto::Filter& spec = *stage.mutable_filter();
  spec.set_predicate(name);
  spec.mutable_inputs()->Assign(options.inputs.begin(), options.inputs.end());
  std::error_code ignored;
  if (!options.cache_file.empty())
    spec.set_cache_file(
        std::filesystem::absolute(options.cache_file, ignored).string());
  spec.set_version(options.version);
  internal::BoundCode code;
  code.predicates[name] =
      std::make_shared<const Predicate>(std::move(predicate));
  return DatasetAccess::Append(
      *this, std::move(stage), code,
      name.empty() ? internal::Invalid("a filter has no name; give one")
                   : absl::OkStatus());
}

Dataset Dataset::FilterByLength(const std::string& feature, uint64_t min,
                                uint64_t max) const {
  proto::Stage stage;
  proto::Filter& spec = *stage.mutable_filter();
  spec.set_feature(feature);
  if (min != 0 || max == kEndless) spec.set_min_length(min);
  if (max != kEndless) spec.set_max_length(max);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::FilterByValue(const std::string& feature,
                               const ValueTest& test) const {
  proto::Stage stage;
  proto::Filter& spec = *stage.mutable_filter();
  spec.set_feature(feature);
  if (test.min) spec.set_min(*test.min);
  if (test.max) spec.set_max(*test.max);
  spec.mutable_one_of()->Assign(test.one_of.begin(), test.one_of.end());
  spec.set_negate(test.negate);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::Pack(uint64_t length, const PackOptions& options) const {
  proto::Stage stage;
  proto::Pack& spec = *stage.mutable_pack();
  spec.set_length(length);
  spec.mutable_features()->Assign(options.features.begin(),
                                  options.features.end());
  spec.set_method(static_cast<proto::Pack::Method>(options.method));
  spec.set_long_documents(
      static_cast<proto::Pack::LongDocuments>(options.long_documents));
  if (options.window) spec.set_window(*options.window);
  spec.mutable_pad_values()->Assign(options.pad_values.begin(),
                                    options.pad_values.end());
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::Unbatch(const std::vector<std::string>& features) const {
  proto::Stage stage;
  stage.mutable_unbatch()->mutable_features()->Assign(features.begin(),
                                                      features.end());
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::FlatMap(const std::string& name, const MapOptions& options,
                         MapFunction function) const {
  std::vector<std::string> outputs;
  outputs.reserve(options.outputs.size());
  for (const Feature& output : options.outputs) outputs.push_back(output.name);
  return Map(name, options, std::move(function)).Unbatch(outputs);
}

Dataset Dataset::PaddedBatch(uint64_t size,
                             const PaddedBatchOptions& options) const {
  proto::Stage stage;
  stage.mutable_padded_batch()->set_size(size);
  SetPadding(options, *stage.mutable_padded_batch());
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::BucketBySequenceLength(const BucketOptions& options) const {
  proto::Stage stage;
  proto::BucketBySequenceLength& spec =
      *stage.mutable_bucket_by_sequence_length();
  spec.set_feature(options.feature);
  spec.mutable_boundaries()->Assign(options.boundaries.begin(),
                                    options.boundaries.end());
  spec.mutable_batch_sizes()->Assign(options.batch_sizes.begin(),
                                     options.batch_sizes.end());
  spec.set_pad_to_boundary(options.pad_to_boundary);
  SetPadding(options, spec);
  return DatasetAccess::Append(*this, std::move(stage));
}

}  // namespace isofeed
