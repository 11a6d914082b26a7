#include "src/image/decode.h"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "tests/image/encode.h"
#include "tests/image/run_stage.h"
#include "tests/support/status.h"

namespace isofeed::image_testing {
namespace {

using internal::image::Box;

Picture DecodeBox(const std::string& file, const Box& box, bool grayscale) {
  internal::image::DecodeMemory memory;
  const auto pixels =
      internal::image::Decode(
          {reinterpret_cast<const uint8_t*>(file.data()), file.size()},
          {.grayscale = grayscale}, [&](const auto&) { return box; }, memory)
          .value();
  return Paint(box.size.height, box.size.width, pixels.channels,
               [&](int y, int x, int c) {
                 return pixels.row(y)[x * pixels.channels + c];
               });
}

int LargestDifference(const Picture& a, const Picture& b) {
  if (a.bytes.size() != b.bytes.size()) return 256;
  int largest = 0;
  for (size_t i = 0; i < a.bytes.size(); ++i) {
    largest = std::max(largest, std::abs(static_cast<uint8_t>(a.bytes[i]) -
                                         static_cast<uint8_t>(b.bytes[i])));
  }
  return largest;
}

Picture AsRgb(const Picture& in) {
  return Paint(in.height, in.width, 3, [&](int y, int x, int c) {
    return in.at(y, x, in.channels < 3 ? 0 : c);
  });
}

Picture AsGray(const Picture& in) {
  return Paint(in.height, in.width, 1, [&](int y, int x, int) {
    return (299 * in.at(y, x, 0) + 587 * in.at(y, x, 1) + 114 * in.at(y, x, 2) +
            500) /
           1000;
  });
}

// Noise, in every layout that takes its own path through the decoder.
std::vector<std::string> JpegsOfEveryKind(int height, int width) {
  std::vector<std::string> files;
  for (const bool progressive : {false, true}) {
    for (const auto& [across, down] :
         {std::pair{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}}) {
      for (const int channels : {1, 3, 4}) {
        files.push_back(ToJpeg(
            Noise(height, width, channels),
            {.across = across, .down = down, .progressive = progressive}));
      }
    }
  }
  files.push_back(ToJpeg(Noise(height, width, 3), {.restarts = true}));
  return files;
}

TEST(ImageDecode, JpegComesCloseToWhatWasEncoded) {
  for (const int channels : {1, 3, 4}) {
    const Picture in = Paint(30, 41, channels, [](int y, int x, int c) {
      return 20 + 35 * c + 2 * y + x;
    });
    const Picture rgb =
        channels < 4 ? AsRgb(in) : Paint(30, 41, 3, [&](int y, int x, int c) {
          return in.at(y, x, c) * in.at(y, x, 3) / 255;
        });
    for (const bool progressive : {false, true}) {
      const std::string file = ToJpeg(in, {.progressive = progressive});
      EXPECT_LE(LargestDifference(RunOn(file).value(), rgb), 4) << channels;
      EXPECT_LE(LargestDifference(RunOn(file, "grayscale: true").value(),
                                  AsGray(rgb)),
                4)
          << channels;
    }
  }
}

// CTest also runs this with the decoder's vector code turned off.
TEST(ImageDecode, JpegBytesArePinned) {
  std::string all;
  for (const std::string& file : JpegsOfEveryKind(45, 77)) {
    all += RunOn(file).value().bytes;
    all += RunOn(file, "grayscale: true").value().bytes;
    all += DecodeBox(file, {19, 37, {20, 21}}, false).bytes;
  }
  EXPECT_EQ(Crc(all), 2680045629U);
}

TEST(ImageDecode, PngIsExactAndDropsAlpha) {
  for (int channels = 1; channels <= 4; ++channels) {
    const Picture in = Noise(13, 21, channels);
    for (const PngStyle& style :
         {PngStyle{}, {.depth = 16}, {.interlaced = true}}) {
      const std::string file = ToPng(in, style);
      EXPECT_EQ(RunOn(file).value(), AsRgb(in));
      EXPECT_LE(LargestDifference(RunOn(file, "grayscale: true").value(),
                                  AsGray(AsRgb(in))),
                channels < 3 ? 0 : 1);
    }
  }
}

TEST(ImageDecode, PngExpandsPalettesAndFewBits) {
  const Picture colors = Noise(1, 256, 3);
  for (const int depth : {1, 2, 4, 8}) {
    const int levels = 1 << depth;
    const Picture in = Paint(
        9, 11, 1, [&](int y, int x, int) { return (y * 7 + x * x) % levels; });
    EXPECT_EQ(RunOn(ToPng(in, {.depth = depth})).value(),
              Paint(9, 11, 3, [&](int y, int x, int) {
                return in.at(y, x, 0) * 255 / (levels - 1);
              }));
    std::string file = ToPng(
        in, {.depth = depth, .palette = colors.bytes.substr(0, 3 * levels)});
    file.insert(file.find("IDAT") - 4, PngChunk("tRNS", "\x01"));
    EXPECT_EQ(RunOn(file).value(), Paint(9, 11, 3, [&](int y, int x, int c) {
                return colors.at(0, in.at(y, x, 0), c);
              }));
  }
}

TEST(ImageDecode, ABoxEqualsTheSamePartOfTheWhole) {
  Rng rng(1);
  for (const auto& [height, width] : {std::pair{67, 83}, {48, 65}, {17, 5}}) {
    std::vector<std::string> files = JpegsOfEveryKind(height, width);
    files.push_back(ToPng(Noise(height, width, 4)));
    files.push_back(ToPng(Noise(height, width, 3), {.interlaced = true}));
    for (size_t kind = 0; kind < files.size(); ++kind) {
      for (const bool gray : {false, true}) {
        const Picture whole =
            DecodeBox(files[kind], {0, 0, {height, width}}, gray);
        for (int start = 0; start < std::max(height, width);
             start += gray ? 5 : 1) {
          const int top = start % height;
          const int left = start % width;
          const int rows = 1 + rng.Below(height - top);
          const int columns = 1 + rng.Below(std::min(width - left, 20));
          ASSERT_EQ(DecodeBox(files[kind], {top, left, {rows, columns}}, gray),
                    Cropped(whole, top, left, rows, columns))
              << "kind " << kind << " at " << top << "," << left;
        }
      }
    }
  }
}

TEST(ImageDecode, TurnsUprightOnRequest) {
  const Picture in = Noise(40, 35, 3);
  for (int orientation = 0; orientation <= 9; ++orientation) {
    const std::string exif =
        ExifWith(orientation, /*big_endian=*/orientation % 3 == 0);
    std::string png = ToPng(in);
    png.insert(png.size() - 12, PngChunk("eXIf", exif));
    for (const std::string& file : {png, ToJpeg(in, {.exif = exif})}) {
      const Picture stored = RunOn(file).value();
      const auto clockwise = [](const Picture& p) {
        return Mirrored(Transposed(p));
      };
      const Picture half_turn = clockwise(clockwise(stored));
      const Picture upright[] = {stored,
                                 stored,
                                 Mirrored(stored),
                                 half_turn,
                                 Mirrored(half_turn),
                                 Transposed(stored),
                                 clockwise(stored),
                                 Transposed(half_turn),
                                 clockwise(half_turn),
                                 stored};
      EXPECT_EQ(stored.height, in.height);
      EXPECT_EQ(RunOn(file, "apply_exif_orientation: true").value(),
                upright[orientation])
          << orientation;
    }
  }
}

TEST(ImageDecode, IgnoresTruncatedExif) {
  const std::string exif = ExifWith(6, true);
  for (size_t size = 1; size < exif.size() - 6; ++size) {
    EXPECT_EQ(RunOn(ToJpeg(Noise(2, 3, 1), {.exif = exif.substr(0, size)}),
                    "apply_exif_orientation: true")
                  .value()
                  .height,
              2);
  }
}

}  // namespace
}  // namespace isofeed::image_testing
