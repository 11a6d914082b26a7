// WebP, GIF and BMP. tests/python/test_media.py compares many more with Pillow.

#include <webp/encode.h>

#include <cstdint>
#include <string>
#include <vector>

#include "tests/image/run_stage.h"
#include "tests/support/batches.h"
#include "tests/support/status.h"

namespace isofeed::image_testing {
namespace {

using namespace std::string_literals;  // NOLINT(google-build-using-namespace)

std::string LosslessWebp(const Picture& picture) {
  uint8_t* bytes = nullptr;
  const size_t size = WebPEncodeLosslessRGB(
      reinterpret_cast<const uint8_t*>(picture.bytes.data()), picture.width,
      picture.height, 3 * picture.width, &bytes);
  std::string file(reinterpret_cast<const char*>(bytes), size);
  WebPFree(bytes);
  return file;
}

// Its palette has the colours "abc" and "def".
std::string BmpOf(uint32_t height, uint32_t width, uint32_t bits,
                  uint32_t compression, const std::string& data) {
  return "BM" +
         BytesOf<uint32_t>({0, 0, 62, 40, width, height, bits << 16 | 1,
                            compression, 0, 0, 0, 2, 0}) +
         "cba-fed-" + data;
}

// The same palette. Its codes of 3 bits are: clear, 0, 1, clear, 1, 1.
std::string GifOf(uint16_t height, uint16_t width) {
  const std::string size = BytesOf<uint16_t>({width, height});
  return "GIF89a" + size + "\x80\0\0abcdef,\0\0\0\0"s + size +
         "\0\2\3\x44\x98\0"s;
}

// Each has the same pixels, and not a byte to spare.
const Picture kTwoByTwo = {2, 2, 3, "abcdefdefdef"};
std::vector<std::string> SmallFiles() {
  return {LosslessWebp(kTwoByTwo),
          GifOf(2, 2) + '\0',
          BmpOf(2, 2, 24, 0, "fedfed--cbafed"),
          BmpOf(2, 2, 1, 0, "\xC0---\x40"),
          BmpOf(2, 2, 8, 1, "\2\1\0\0\1\0\1\1"s),
          BmpOf(2, 2, 4, 2, "\2\x11\0\0\2\x01"s)};
}

TEST(OtherFormats, DecodeWholeAndCropped) {
  for (const std::string& file : SmallFiles()) {
    SCOPED_TRACE(testing::PrintToString(file));
    EXPECT_EQ(RunOn(file).value(), kTwoByTwo);
    EXPECT_EQ(RunOn(file, "grayscale: true").value(),
              (Picture{2, 2, 1, "beee"}));
    EXPECT_EQ(RunOn(file, "operations { center_crop { height: 1 width: 2 } }")
                  .value(),
              Cropped(kTwoByTwo, 0, 0, 1, 2));
  }
}

TEST(OtherFormats, EveryTruncationIsABadRecord) {
  for (const std::string& file : SmallFiles()) {
    for (size_t size = 1; size < file.size(); ++size) {
      const absl::Status status = RunOn(file.substr(0, size)).status();
      EXPECT_TRUE(absl::IsDataLoss(status)) << file.substr(0, 4) << size;
      if (size >= 12) {
        EXPECT_THAT(ErrorOf(status), Mentions("truncated"));
      }
    }
  }
}

TEST(OtherFormats, AHeaderAloneClaimsNoMemory) {
  for (const std::string& file :
       {GifOf(20000, 20000), BmpOf(20000, 20000, 24, 0, "abc"),
        BmpOf(20000, 20000, 8, 1, "\2\1")}) {
    EXPECT_THAT(ErrorOf(RunOn(file)), Mentions("max_pixels"));
    EXPECT_THAT(ErrorOf(RunOn(file,
                              "max_pixels: 400000000 operations { center_crop "
                              "{ height: 1 width: 1 } }")),
                Mentions("truncated"));
  }
  EXPECT_THAT(ErrorOf(RunOn(LosslessWebp(kTwoByTwo), "max_pixels: 3")),
              Mentions("max_pixels"));
  EXPECT_THAT(ErrorOf(RunOn(BmpOf(2, 2, 24, 4, "abc"))),
              Mentions("compression 4"));
}

}  // namespace
}  // namespace isofeed::image_testing
