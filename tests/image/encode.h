#ifndef ISOFEED_TESTS_IMAGE_ENCODE_H_
#define ISOFEED_TESTS_IMAGE_ENCODE_H_

#include <cstdint>
#include <string>

#include "tests/image/picture.h"

namespace isofeed::image_testing {

struct JpegStyle {
  // Pixels for each chroma sample.
  int across = 2;
  int down = 2;
  bool progressive = false;
  // A progressive file with a scan for each coefficient.
  bool many_scans = false;
  bool restarts = false;
  bool tables = true;
  bool own_codes = false;
  int quality = 95;
  std::string exif = {};
  // In MCUs, if there are restarts.
  int restart_interval = 2;
};

// One channel is grey, three are RGB, and four are Adobe's CMYK.
std::string ToJpeg(const Picture& picture, const JpegStyle& style = {});

struct PngStyle {
  int depth = 8;
  bool interlaced = false;
  // RGB triples, which a picture with one channel indexes.
  std::string palette = {};
};

// Below 8 bits the values must fit the depth. At 16 they are the high bytes.
std::string ToPng(const Picture& picture, const PngStyle& style = {});

std::string BigEndian(uint32_t value, int bytes);
std::string PngChunk(const std::string& type, const std::string& data);

// EXIF data, from its TIFF header on.
std::string ExifWith(int orientation, bool big_endian);

}  // namespace isofeed::image_testing

#endif  // ISOFEED_TESTS_IMAGE_ENCODE_H_
