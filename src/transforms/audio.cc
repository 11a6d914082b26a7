#include "src/transforms/audio.h"

#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/load/byte_cells.h"
#include "src/load/transform.h"
#include "src/transforms/audio_decoder.h"
#include "src/transforms/audio_header.h"

namespace isofeed::internal {
namespace {

// Its outputs are the samples and, unless the options fix it, the sample rate.
class AudioTransform final : public Transform {
 public:
  AudioTransform(const AudioOptions& options, bool reads_heads)
      : options_(options), reads_heads_(reads_heads) {}

  void Apply(LoadContext& context, absl::Span<const RowRef> rows, Columns in,
             RowSink& out) const override {
    for (size_t row = 0; row < rows.size(); ++row) {
      if (out.failed(row)) continue;
      FailOnError(Guarded([&] {
                    return LoadRow(TextOf(in[0][row]), context.lengths_only(),
                                   row, out);
                  }),
                  row, out);
    }
  }

  bool WorksFromHeads(const LoadContext& context, Columns out) const override {
    return reads_heads_ && (context.lengths_only() || out[0] == nullptr);
  }

  bool ApplyToHead(std::string_view head, size_t size, size_t row,
                   RowSink& out) const override {
    const auto header = ReadAudioHeader(head, size);
    if (header.ok() &&
        (!header->has_value() || (out.wants(0) && !(*header)->frames)))
      return false;
    const absl::Status status = header.ok() ? Check(**header) : header.status();
    if (status.ok()) PutLengthAndRate(**header, row, out);
    FailOnError(status, row, out);
    return true;
  }

 private:
  static void FailOnError(const absl::Status& status, size_t row,
                          RowSink& out) {
    if (!status.ok())
      out.Fail(row, At(status, "feature \"", out.schema()[0].name, "\""));
  }

  absl::Status CheckChannels(uint32_t channels) const {
    if (options_.keep_channel.has_value() && *options_.keep_channel >= channels)
      return Damaged("keep_channel is ", *options_.keep_channel,
                     ", but the clip's channels are 0 to ", channels - 1,
                     "; keep one that every clip has");
    if (options_.keep_channel.has_value() || options_.average_channels ||
        channels == std::max(options_.channels, 1U))
      return absl::OkStatus();
    return Damaged("the clip has ", channels,
                   channels == 1 ? " channel" : " channels", ", not ",
                   std::max(options_.channels, 1U),
                   "; set `channels: ", channels,
                   "` if all clips have, or else `keep_channel: 0` or "
                   "`average_channels: true`");
  }

  absl::Status Check(const AudioHeader& header) const {
    if (header.sample_rate == 0 || header.sample_rate > INT32_MAX ||
        header.channels > kMaxAudioChannels)
      return Damaged("the clip's header is damaged: it gives ", header.channels,
                     " channels at ", header.sample_rate,
                     " Hz; copy or write it again");
    if (options_.sample_rate != 0 && header.sample_rate != options_.sample_rate)
      return Damaged("the clip has ", header.sample_rate,
                     " samples a second, but sample_rate is ",
                     options_.sample_rate,
                     "; resample the file, or leave sample_rate out to get "
                     "each clip's own as a feature");
    ISOFEED_RETURN_IF_ERROR(CheckChannels(header.channels));
    // libsndfile would round each sample to -1, 0 or 1.
    if (header.holds_floats && options_.dtype != DType::kFloat32)
      return Damaged("the clip holds floats, which ", ToString(options_.dtype),
                     " cannot hold; use `dtype: FLOAT32`");
    if (header.frames.value_or(0) > options_.max_samples / header.channels)
      return Damaged("the clip has more samples than max_samples (",
                     options_.max_samples, "); raise that, or split the clip");
    return absl::OkStatus();
  }

  void PutLengthAndRate(const AudioHeader& header, size_t row,
                        RowSink& out) const {
    if (out.wants(0))
      out.Borrow(row, 0, nullptr,
                 header.frames.value_or(0) * UnitBytes(out.schema()[0]));
    if (options_.sample_rate == 0 && out.wants(1))
      std::memcpy(out.Allocate(row, 1, sizeof(int32_t)), &header.sample_rate,
                  sizeof(int32_t));
  }

  absl::Status LoadRow(std::string_view file, bool length_only, size_t row,
                       RowSink& out) const {
    // Real sound packs far worse than this.
    constexpr uint64_t kLikelySamplesInByte = 16;
    ISOFEED_ASSIGN_OR_RETURN(const std::optional<AudioHeader> read,
                             ReadAudioHeader(file, file.size()));
    AudioHeader header = read.value_or(AudioHeader());
    ISOFEED_RETURN_IF_ERROR(Check(header));
    // A small file must show its samples before it gets much memory for them.
    if (!header.frames.has_value() ||
        (!length_only && *header.frames * header.channels >
                             kLikelySamplesInByte * file.size())) {
      ISOFEED_ASSIGN_OR_RETURN(
          const uint64_t found,
          CountAudioFrames(file, header,
                           options_.max_samples / header.channels));
      if (header.frames.has_value() && *header.frames != found)
        return WrongFrameCount(*header.frames, found);
      header.frames = found;
      ISOFEED_RETURN_IF_ERROR(Check(header));
    }
    PutLengthAndRate(header, row, out);
    if (length_only) return absl::OkStatus();

    const size_t frames = *header.frames;
    const size_t width = SizeOf(options_.dtype);
    std::byte* const samples = out.Allocate(row, 0, out.SizeOfCell(row, 0));
    if (options_.channels != 0 || header.channels == 1)
      return DecodeAudio(file, header, options_.dtype, samples);
    const std::unique_ptr<std::byte[]> all(
        new std::byte[frames * header.channels * width]);
    ISOFEED_RETURN_IF_ERROR(
        DecodeAudio(file, header, options_.dtype, all.get()));
    if (options_.average_channels) {
      Average(reinterpret_cast<const float*>(all.get()), frames,
              header.channels, reinterpret_cast<float*>(samples));
    } else if (width == sizeof(int16_t)) {
      Keep<sizeof(int16_t)>(all.get(), frames, header.channels, samples);
    } else {
      Keep<sizeof(int32_t)>(all.get(), frames, header.channels, samples);
    }
    return absl::OkStatus();
  }

  static void Average(const float* in, size_t frames, size_t channels,
                      float* out) {
    for (size_t frame = 0; frame < frames; ++frame, in += channels) {
      double sum = 0;
      for (size_t channel = 0; channel < channels; ++channel)
        sum += in[channel];
      out[frame] = static_cast<float>(sum / static_cast<double>(channels));
    }
  }

  template <size_t kWidth>
  void Keep(const std::byte* in, size_t frames, size_t channels,
            std::byte* out) const {
    const size_t kept = options_.keep_channel.value_or(0);
    for (size_t frame = 0; frame < frames; ++frame)
      std::memcpy(out + frame * kWidth, in + (frame * channels + kept) * kWidth,
                  kWidth);
  }

  AudioOptions options_;
  bool reads_heads_;
};

}  // namespace

absl::StatusOr<LoaderPtr> MakeAudioLoader(LoaderPtr input, size_t feature,
                                          const AudioOptions& options,
                                          bool reads_heads) {
  const std::string name = input->schema()[feature].name;
  Schema outputs = {{name, options.dtype, {kVariable}}};
  if (options.channels != 0) outputs[0].shape.push_back(options.channels);
  if (options.sample_rate == 0) {
    outputs.push_back({name + "_sample_rate", DType::kInt32, {}});
    if (FindFeature(input->schema(), outputs[1].name).ok())
      return Invalid("the feature name \"", outputs[1].name,
                     "\" is taken; rename that feature, or give a sample_rate");
  }
  return MakeTransformLoader(
      std::move(input), {feature}, std::move(outputs),
      std::make_unique<AudioTransform>(options, reads_heads));
}

}  // namespace isofeed::internal
