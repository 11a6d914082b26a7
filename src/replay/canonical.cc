#include "src/replay/canonical.h"

#include <algorithm>
#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "isofeed/pipeline/image.h"
#include "src/compile/limits.h"
#include "src/compile/walk_spec.h"
#include "src/formats/opening/open.h"
#include "src/image/options.h"
#include "src/load/token_runs.h"
#include "src/transforms/audio.h"

namespace isofeed::internal {

namespace {

void DropNeutralStages(Stages& stages) {
  const auto neutral = [](const proto::Stage& stage) {
    return stage.has_prefetch() || stage.has_mask_bad_records() ||
           stage.has_cache() || stage.has_fill_masked();
  };
  stages.erase(std::remove_if(stages.begin(), stages.end(), neutral),
               stages.end());
  for (proto::Stage& stage : stages) {
    for (Stages* input : MutableInputs(stage)) DropNeutralStages(*input);
  }
}

void SettleImage(proto::Image& spec) {
  if (const auto options = image::FromProto(spec); options.ok())
    spec = image::ToProto(spec.feature(), *options);
}

void SettleLabels(proto::Labels& labels) {
  if (labels.ignore_value() == kDefaultIgnoreValue) labels.clear_ignore_value();
  if (labels.dtype() == proto::INT64) labels.clear_dtype();
}

void SettleBatchByLength(proto::BatchByLength& batch) {
  if (batch.max_rows() == kDefaultBudgetRows) batch.clear_max_rows();
  if (batch.window() == kDefaultBudgetWindow) batch.clear_window();
  if (batch.multiple() == 1) batch.clear_multiple();
}

// Gives each default one spelling, whether or not the spec wrote it.
void SettleDefaults(proto::Stage& stage) {
  if (stage.pack().has_labels())
    SettleLabels(*stage.mutable_pack()->mutable_labels());
  if (stage.tokens().has_labels())
    SettleLabels(*stage.mutable_tokens()->mutable_labels());
  if (stage.has_batch_by_length())
    SettleBatchByLength(*stage.mutable_batch_by_length());
  if (stage.has_files()) {
    // A format that mattered would show in the source's schema or records.
    stage.mutable_files()->clear_format();
    // Each class folder's label is a part of its fingerprint.
    stage.mutable_files()->clear_classes();
  } else if (stage.has_tokens() && !stage.tokens().has_stride()) {
    stage.mutable_tokens()->set_stride(stage.tokens().length());
  } else if (stage.has_sample_from_datasets()) {
    proto::SampleFromDatasets& mix = *stage.mutable_sample_from_datasets();
    if (!mix.has_window()) mix.set_window(kDefaultMixWindow);
    for (auto& input : *mix.mutable_inputs()) {
      if (!input.has_weight()) input.set_weight(1);
    }
  } else if (stage.interleave().block_length() == 1) {
    stage.mutable_interleave()->clear_block_length();
  } else if (stage.has_choose_from_datasets()) {
    proto::ChooseFromDatasets& choose = *stage.mutable_choose_from_datasets();
    if (choose.repeat().count() == 1) choose.clear_repeat();
    if (choose.stop_on_empty_dataset()) choose.clear_stop_on_empty_dataset();
  } else if (stage.has_shuffle() &&
             stage.shuffle().window() ==
                 SaturatingMultiply(stage.shuffle().block(),
                                    kDefaultWindowBlocks)) {
    stage.mutable_shuffle()->clear_window();
  } else if (stage.enumerate().feature() == "index") {
    stage.mutable_enumerate()->clear_feature();
  } else if (stage.has_map()) {
    stage.mutable_map()->clear_version();
    stage.mutable_map()->clear_keeps_lengths();
  } else if (stage.has_filter()) {
    proto::Filter& filter = *stage.mutable_filter();
    if (filter.has_max_length() && filter.min_length() == 0)
      filter.clear_min_length();
    filter.clear_cache_file();
    filter.clear_version();
  } else if (stage.pack().window() == kDefaultPackWindow) {
    stage.mutable_pack()->clear_window();
  } else if (stage.has_normalize()) {
    proto::Normalize& normalize = *stage.mutable_normalize();
    if (normalize.scale() == 1) normalize.clear_scale();
    if (normalize.dtype() == proto::FLOAT32) normalize.clear_dtype();
  } else if (stage.repeat_each().window() == 1) {
    stage.mutable_repeat_each()->clear_window();
  } else if (stage.mix_pairs().probability() == 1) {
    stage.mutable_mix_pairs()->clear_probability();
  } else if (stage.has_image()) {
    SettleImage(*stage.mutable_image());
  } else if (stage.has_read_file()) {
    proto::ReadFile& read = *stage.mutable_read_file();
    read.clear_folder();
    read.clear_root();
    read.clear_version();
    if (read.output() == read.feature()) read.clear_output();
  } else if (stage.has_audio()) {
    proto::Audio& audio = *stage.mutable_audio();
    if (audio.dtype() == proto::FLOAT32) audio.clear_dtype();
    if (audio.max_samples() == kDefaultMaxSamples) audio.clear_max_samples();
  } else if (stage.padded_batch().multiple() == 1) {
    stage.mutable_padded_batch()->clear_multiple();
  } else if (stage.bucket_by_sequence_length().multiple() == 1) {
    stage.mutable_bucket_by_sequence_length()->clear_multiple();
  }
}

}  // namespace

proto::Pipeline Canonical(proto::Pipeline spec,
                          const CompiledPipeline& pipeline) {
  spec.set_order_version(std::max(spec.order_version(), 1U));
  if (spec.lanes() == 1) spec.clear_lanes();
  if (spec.history().ByteSizeLong() == 0) spec.clear_history();
  Stages& stages = *spec.mutable_stages();
  DropNeutralStages(stages);

  size_t leaf = 0;
  std::map<std::string, int> map_uses;
  WalkStages(stages, [&](proto::Stage& stage) {
    if (std::string* name = MutableSourceName(stage))
      *name = pipeline.SourceOfLeaf(leaf++).name;
    if (stage.has_enumerate()) ++leaf;
    SettleDefaults(stage);
    if (stage.has_files()) *stage.mutable_files() = WithoutPlace(stage.files());
    if (stage.has_tokens())
      *stage.mutable_tokens() = WithoutPlace(stage.tokens());
    if (stage.has_map()) {
      // A map's rank keys its draws.
      if (const int uses = ++map_uses[stage.map().name()]; uses > 1)
        absl::StrAppend(stage.mutable_map()->mutable_name(), " (use ", uses,
                        ")");
    }
  });
  return spec;
}

}  // namespace isofeed::internal
