// Where an orientation is found. Each expected value is Pillow's.

#include <zlib.h>

#include <string>

#include "absl/strings/escaping.h"
#include "tests/image/encode.h"
#include "tests/image/run_stage.h"
#include "tests/support/status.h"

namespace isofeed::image_testing {
namespace {

class ImageOrientation : public testing::Test {
 protected:
  static std::string Xmp(int orientation) {
    return "<rdf:Description tiff:Orientation=\"" +
           std::to_string(orientation) + "\"/>";
  }

  static std::string Segment(const std::string& data) {
    return "\xFF\xE1" + BigEndian(data.size() + 2, 2) + data;
  }
  static std::string XmpSegment(const std::string& xmp) {
    return Segment(std::string("http://ns.adobe.com/xap/1.0/") + '\0' + xmp);
  }
  static std::string ExifSegment(const std::string& exif) {
    return Segment(std::string("Exif\0\0", 6) + exif);
  }

  static std::string Deflated(const std::string& text) {
    uLongf size = compressBound(text.size());
    std::string out(size, 0);
    compress(reinterpret_cast<Bytef*>(out.data()), &size,
             reinterpret_cast<const Bytef*>(text.data()), text.size());
    return out.substr(0, size);
  }

  // A text chunk, in each of the four ways to store one.
  static std::string Text(int way, const std::string& keyword,
                          const std::string& text) {
    const std::string start = keyword + '\0';
    if (way == 0) return PngChunk("tEXt", start + text);
    if (way == 1) return PngChunk("zTXt", start + '\0' + Deflated(text));
    return PngChunk("iTXt", start + BigEndian(way - 2, 1) +
                                std::string("\0en\0word\0", 9) +
                                (way == 2 ? text : Deflated(text)));
  }
  static std::string XmpText(int way, const std::string& xmp) {
    return Text(way, "XML:com.adobe.xmp", xmp);
  }
  static std::string RawProfile(int way, const std::string& exif) {
    const std::string hex = absl::BytesToHexString(exif).insert(10, "\n");
    return Text(way, "Raw profile type exif",
                "\nexif\n      44\n" + hex + "\n");
  }

  int OfJpeg(const std::string& segments) const {
    return Applied(std::string(jpeg_).insert(2, segments));
  }
  int OfPng(const std::string& chunks) const {
    const int before_pixels = Applied(std::string(png_).insert(33, chunks));
    EXPECT_EQ(Applied(std::string(png_).insert(png_.size() - 12, chunks)),
              before_pixels);
    return before_pixels;
  }

 private:
  // The orientation that the stage applies to a file.
  static int Applied(const std::string& file) {
    const std::string spec = "apply_exif_orientation: true";
    const Picture seen = RunOn(file, spec).value();
    const std::string stored = ToPng(RunOn(file).value());
    for (int orientation = 1; orientation <= 8; ++orientation) {
      const std::string exif = PngChunk("eXIf", ExifWith(orientation, true));
      if (RunOn(std::string(stored).insert(33, exif), spec).value() == seen)
        return orientation;
    }
    return 0;
  }

  const std::string jpeg_ = ToJpeg(Noise(5, 7, 3));
  const std::string png_ = ToPng(Noise(5, 7, 3));
};

TEST_F(ImageOrientation, ComesFromXmp) {
  for (int orientation = 1; orientation <= 8; ++orientation) {
    EXPECT_EQ(OfJpeg(XmpSegment(Xmp(orientation))), orientation);
    EXPECT_EQ(OfPng(XmpText(orientation % 4, Xmp(orientation))), orientation);
  }
  EXPECT_EQ(OfJpeg(XmpSegment("<tiff:Orientation>6</tiff:Orientation>")), 6);
  EXPECT_EQ(OfJpeg(XmpSegment("tiff:Orientation=\"\"" + Xmp(3) + Xmp(4))), 3);
  EXPECT_EQ(OfJpeg(XmpSegment(Xmp(3)) + XmpSegment(Xmp(4))), 4);
  EXPECT_EQ(OfJpeg(XmpSegment(Xmp(9))), 1);
  EXPECT_EQ(OfPng(XmpText(1, std::string(50000, ' ') + Xmp(6))), 6);
  EXPECT_EQ(OfPng(Text(0, "Comment", Xmp(6))), 1);
}

TEST_F(ImageOrientation, ComesFromEveryFormOfExif) {
  const std::string exif = ExifWith(6, false);
  const std::string prefixed = std::string("Exif\0\0", 6) + exif;
  for (int way = 0; way < 4; ++way) {
    EXPECT_EQ(OfPng(RawProfile(way, exif)), 6);
    EXPECT_EQ(OfPng(RawProfile(way, prefixed)), 6);
  }
  EXPECT_EQ(OfPng(PngChunk("eXIf", prefixed)), 6);
  EXPECT_EQ(OfPng(Text(0, "exif", exif)), 6);
  EXPECT_EQ(OfJpeg(ExifSegment(prefixed)), 6);
  EXPECT_EQ(
      OfJpeg(ExifSegment(exif.substr(0, 15)) + ExifSegment(exif.substr(15))),
      6);
}

TEST_F(ImageOrientation, AnExifTagBeatsXmpWhateverItsValue) {
  const std::string xmp = XmpSegment(Xmp(6));
  EXPECT_EQ(OfJpeg(xmp + ExifSegment(ExifWith(3, true))), 3);
  EXPECT_EQ(OfJpeg(xmp + ExifSegment(ExifWith(1, true))), 1);
  EXPECT_EQ(OfJpeg(xmp + ExifSegment(ExifWith(0, true))), 1);
  std::string without_tag = ExifWith(3, true);
  without_tag[23] = 0x13;
  EXPECT_EQ(OfJpeg(xmp + ExifSegment(without_tag)), 6);
  EXPECT_EQ(OfPng(RawProfile(0, ExifWith(3, true)) + XmpText(2, Xmp(6))), 3);
  EXPECT_EQ(
      OfPng(PngChunk("eXIf", without_tag) + RawProfile(0, ExifWith(3, true))),
      1);
}

TEST_F(ImageOrientation, DamagedOrEndlessTextIsIgnored) {
  EXPECT_EQ(OfPng(Text(0, "Raw profile type exif", "\nexif\n1\nxyz")), 1);
  EXPECT_EQ(OfPng(PngChunk("zTXt", std::string("XML:com.adobe.xmp\0\0no", 21))),
            1);
  EXPECT_EQ(OfPng(XmpText(1, std::string(2 << 20, ' ') + Xmp(6))), 1);
}

}  // namespace
}  // namespace isofeed::image_testing
