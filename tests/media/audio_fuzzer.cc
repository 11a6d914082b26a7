// Feeds each input to the reader of audio headers, and then to the decoder.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "src/transforms/audio_decoder.h"
#include "src/transforms/audio_header.h"

namespace internal = isofeed::internal;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr uint64_t kMostFrames = 1 << 16;
  const std::string_view file(reinterpret_cast<const char*>(data), size);
  const auto whole = internal::ReadAudioHeader(file, size);
  if (whole.ok() ? !whole->has_value() : !absl::IsDataLoss(whole.status()))
    std::abort();

  // A head must give the whole file's verdict, or none.
  const std::string head(file.substr(0, 12 + size / 2));
  const auto part = internal::ReadAudioHeader(head, size);
  if (!part.ok() && part.status() != whole.status()) std::abort();
  if (part.ok() && part->has_value() && (!whole.ok() || *part != *whole))
    std::abort();
  if (!whole.ok()) return 0;

  internal::AudioHeader header = whole->value_or(internal::AudioHeader());
  if (!header.frames.has_value())
    header.frames =
        internal::CountAudioFrames(file, header, kMostFrames).value_or(0);
  if (*header.frames * header.channels > kMostFrames) return 0;
  std::vector<std::byte> samples(*header.frames * header.channels * 4 + 1);
  const absl::Status status = internal::DecodeAudio(
      file, header, isofeed::DType::kFloat32, samples.data());
  if (!status.ok() && !absl::IsDataLoss(status)) std::abort();
  return 0;
}
