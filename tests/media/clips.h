#ifndef ISOFEED_TESTS_MEDIA_CLIPS_H_
#define ISOFEED_TESTS_MEDIA_CLIPS_H_

#include <sndfile.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace isofeed {

inline constexpr int kWav16 = int{SF_FORMAT_WAV} | SF_FORMAT_PCM_16;
inline constexpr int kFlac16 = int{SF_FORMAT_FLAC} | SF_FORMAT_PCM_16;

// The samples fill an int32, and the format keeps their high bits.
inline void WriteClip(const std::string& path,
                      const std::vector<int32_t>& samples, int format,
                      int channels = 1, int sample_rate = 8000) {
  SF_INFO info = {};
  info.samplerate = sample_rate;
  info.channels = channels;
  info.format = format;
  SNDFILE* const file = sf_open(path.c_str(), SFM_WRITE, &info);
  if (file == nullptr) throw std::runtime_error(sf_strerror(nullptr));
  sf_write_int(file, samples.data(), static_cast<sf_count_t>(samples.size()));
  sf_close(file);
}

}  // namespace isofeed

#endif  // ISOFEED_TESTS_MEDIA_CLIPS_H_
