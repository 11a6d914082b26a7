#include "src/transforms/audio_decoder.h"

#include <sndfile.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <vector>

#include "src/base/status.h"

namespace isofeed::internal {
namespace {

// libsndfile, reading from memory.
class SoundReader {
 public:
  SoundReader() = default;
  SoundReader(const SoundReader&) = delete;
  SoundReader& operator=(const SoundReader&) = delete;
  ~SoundReader() {
    if (sound_ != nullptr) sf_close(sound_);
  }

  absl::Status Open(std::string_view file, const AudioHeader& header) {
    bytes_ = file.substr(header.start);
    SF_VIRTUAL_IO io = {OnSize, OnSeek, OnRead, nullptr, OnTell};
    errno = 0;
    sound_ = sf_open_virtual(&io, SFM_READ, &info_, this);
    // libsndfile keeps the cause in a global, which another thread may change.
    if (sound_ == nullptr ||
        static_cast<uint32_t>(info_.channels) != header.channels)
      return Error("its header is damaged");
    return absl::OkStatus();
  }

  // FLAC that does not state its length gives a huge number.
  uint64_t frames() const { return info_.frames; }

  // Returns how many frames it has read, which is fewer only at the end.
  absl::StatusOr<uint64_t> Read(DType dtype, void* out, uint64_t frames) {
    errno = 0;
    const sf_count_t count =
        dtype == DType::kInt16
            ? sf_readf_short(sound_, static_cast<int16_t*>(out), frames)
        : dtype == DType::kInt32
            ? sf_readf_int(sound_, static_cast<int32_t*>(out), frames)
            : sf_readf_float(sound_, static_cast<float*>(out), frames);
    if (sf_error(sound_) != SF_ERR_NO_ERROR)
      return Error("its samples are truncated or damaged");
    return count;
  }

 private:
  static absl::Status Error(const char* cause) {
    // That is not the record's fault, so it must not be masked.
    if (errno == ENOMEM) return absl::ResourceExhaustedError(kOutOfMemory);
    return Damaged("cannot decode the clip: ", cause,
                   "; copy or write it again");
  }

  static SoundReader& Self(void* self) {
    return *static_cast<SoundReader*>(self);
  }
  static sf_count_t OnSize(void* self) { return Self(self).bytes_.size(); }
  static sf_count_t OnTell(void* self) { return Self(self).position_; }

  static sf_count_t OnSeek(sf_count_t offset, int whence, void* self) {
    const sf_count_t from = whence == SEEK_SET   ? 0
                            : whence == SEEK_CUR ? OnTell(self)
                                                 : OnSize(self);
    sf_count_t to = 0;
    if (__builtin_add_overflow(from, offset, &to) || to < 0) return -1;
    return Self(self).position_ = to;
  }

  static sf_count_t OnRead(void* out, sf_count_t size, void* self) {
    if (size <= 0 || OnTell(self) >= OnSize(self)) return 0;
    const sf_count_t count =
        Self(self).bytes_.copy(static_cast<char*>(out), size, OnTell(self));
    Self(self).position_ += count;
    return count;
  }

  std::string_view bytes_;
  sf_count_t position_ = 0;
  SF_INFO info_ = {};
  SNDFILE* sound_ = nullptr;
};

}  // namespace

absl::Status WrongFrameCount(uint64_t promised, uint64_t found) {
  return Damaged("the clip is truncated or damaged: its header promises ",
                 promised, " samples in each channel, but it holds ", found,
                 "; copy or write it again");
}

absl::StatusOr<uint64_t> CountAudioFrames(std::string_view file,
                                          const AudioHeader& header,
                                          uint64_t most) {
  constexpr uint64_t kFramesInRead = 4096;
  SoundReader reader;
  ISOFEED_RETURN_IF_ERROR(reader.Open(file, header));
  std::vector<int16_t> samples(kFramesInRead * header.channels);
  uint64_t total = 0;
  for (uint64_t count = 1;
       count > 0 && total < reader.frames() && total <= most; total += count) {
    // To ask for more than there is would read a tag at the end as damage.
    ISOFEED_ASSIGN_OR_RETURN(
        count, reader.Read(DType::kInt16, samples.data(),
                           std::min(kFramesInRead, reader.frames() - total)));
  }
  return total;
}

absl::Status DecodeAudio(std::string_view file, const AudioHeader& header,
                         DType dtype, std::byte* out) {
  const uint64_t frames = header.frames.value_or(0);
  SoundReader reader;
  ISOFEED_RETURN_IF_ERROR(reader.Open(file, header));
  // Where the two disagree, one of them has misread the size of a sample.
  if (reader.frames() != frames && reader.frames() != SF_COUNT_MAX)
    return WrongFrameCount(frames, reader.frames());
  ISOFEED_ASSIGN_OR_RETURN(const uint64_t found,
                           reader.Read(dtype, out, frames));
  return found == frames ? absl::OkStatus() : WrongFrameCount(frames, found);
}

}  // namespace isofeed::internal
