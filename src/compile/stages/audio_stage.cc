#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "src/base/features.h"
#include "src/base/status.h"
#include "src/compile/checks.h"
#include "src/compile/stage_table.h"
#include "src/load/byte_cells.h"
#include "src/transforms/audio.h"

namespace isofeed::internal {
namespace {

absl::StatusOr<AudioOptions> AudioOptionsOf(const proto::Audio& spec) {
  AudioOptions options = {.sample_rate = spec.sample_rate(),
                          .channels = spec.channels(),
                          .average_channels = spec.average_channels(),
                          .max_samples = spec.max_samples() == 0
                                             ? kDefaultMaxSamples
                                             : spec.max_samples()};
  if (spec.has_keep_channel()) options.keep_channel = spec.keep_channel();
  if (spec.dtype() != proto::DTYPE_UNSPECIFIED)
    options.dtype = static_cast<DType>(spec.dtype());
  if (options.dtype != DType::kInt16 && options.dtype != DType::kInt32 &&
      options.dtype != DType::kFloat32)
    return Invalid("dtype is ", ToString(options.dtype),
                   "; use INT16, INT32 or FLOAT32, and cast afterwards");
  if ((spec.channels() != 0) + spec.has_keep_channel() +
          spec.average_channels() >
      1)
    return Invalid(
        "channels, keep_channel and average_channels rule each other out; give "
        "one");
  if (options.average_channels && options.dtype != DType::kFloat32)
    return Invalid("an average of channels is not exact as ",
                   ToString(options.dtype), "; use FLOAT32");
  ISOFEED_RETURN_IF_ERROR(
      CheckBetween("channels", spec.channels(), 0, kMaxAudioChannels));
  ISOFEED_RETURN_IF_ERROR(CheckBetween("keep_channel", spec.keep_channel(), 0,
                                       kMaxAudioChannels - 1));
  ISOFEED_RETURN_IF_ERROR(CheckBetween("max_samples", options.max_samples, 1,
                                       kMaxCellBytes / sizeof(float)));
  return options;
}

bool HasCacheStage(proto::Pipeline& spec) {
  bool found = false;
  WalkStages(*spec.mutable_stages(),
             [&](proto::Stage& stage) { found = found || stage.has_cache(); });
  return found;
}

}  // namespace

absl::Status CompileAudio(const proto::Stage& stage, Compiler& compiler,
                          Chain& chain) {
  ISOFEED_ASSIGN_OR_RETURN(const AudioOptions options,
                           AudioOptionsOf(stage.audio()));
  ISOFEED_RETURN_IF_ERROR(chain.Settle());
  ISOFEED_ASSIGN_OR_RETURN(
      const size_t feature,
      FindBytes(chain.schema(), stage.audio().feature(),
                "a file's bytes; name the feature that holds the clips"));
  // A cache would keep the head of a file as if it were the whole.
  const bool reads_heads = !HasCacheStage(compiler.pipeline().spec);
  ISOFEED_ASSIGN_OR_RETURN(
      chain.branch.loader,
      MakeAudioLoader(chain.branch.loader, feature, options, reads_heads));
  return absl::OkStatus();
}

}  // namespace isofeed::internal

namespace isofeed {

Dataset Dataset::Audio(const std::string& feature,
                       const AudioOptions& options) const {
  proto::Stage stage;
  proto::Audio& spec = *stage.mutable_audio();
  spec.set_feature(feature);
  if (options.dtype != DType::kFloat32)
    spec.set_dtype(static_cast<proto::DType>(options.dtype));
  spec.set_sample_rate(options.sample_rate);
  spec.set_channels(options.channels);
  if (options.keep_channel) spec.set_keep_channel(*options.keep_channel);
  spec.set_average_channels(options.average_channels);
  spec.set_max_samples(options.max_samples);
  return internal::DatasetAccess::Append(*this, std::move(stage));
}

}  // namespace isofeed
