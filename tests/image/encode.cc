#include "tests/image/encode.h"

#include <png.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

// This needs <cstdio> first.
#include <jpeglib.h>

namespace isofeed::image_testing {

std::string ToJpeg(const Picture& picture, const JpegStyle& style) {
  jpeg_compress_struct info;
  jpeg_error_mgr errors;
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  unsigned char* data = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&info, &data, &size);
  info.image_height = picture.height;
  info.image_width = picture.width;
  info.input_components = picture.channels;
  info.in_color_space = picture.channels == 1   ? JCS_GRAYSCALE
                        : picture.channels == 3 ? JCS_RGB
                                                : JCS_CMYK;
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, style.quality, TRUE);
  info.optimize_coding = style.own_codes ? TRUE : FALSE;
  info.comp_info[0].h_samp_factor = style.across;
  info.comp_info[0].v_samp_factor = style.down;
  info.restart_interval = style.restarts ? style.restart_interval : 0;
  if (style.progressive) jpeg_simple_progression(&info);
  std::vector<jpeg_scan_info> scans;
  if (style.many_scans) {
    for (int c = 0; c < picture.channels; ++c) {
      for (int k = 0; k < DCTSIZE2; ++k) scans.push_back({1, {c}, k, k, 0, 0});
    }
    info.scan_info = scans.data();
    info.num_scans = static_cast<int>(scans.size());
  }
  if (!style.tables) jpeg_suppress_tables(&info, TRUE);
  jpeg_start_compress(&info, style.tables ? TRUE : FALSE);
  if (!style.exif.empty()) {
    const std::string marker = std::string("Exif\0\0", 6) + style.exif;
    jpeg_write_marker(&info, JPEG_APP0 + 1,
                      reinterpret_cast<const JOCTET*>(marker.data()),
                      marker.size());
  }
  std::string bytes = picture.bytes;
  for (int y = 0; y < picture.height; ++y) {
    auto* row = reinterpret_cast<JSAMPROW>(
        &bytes[y * picture.width * picture.channels]);
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  std::string file(reinterpret_cast<char*>(data), size);
  std::free(data);
  return file;
}

std::string ToPng(const Picture& picture, const PngStyle& style) {
  constexpr int kTypes[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA,
                            PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};
  png_structp png =
      png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  std::string file;
  png_set_write_fn(
      png, &file,
      [](png_structp writer, png_bytep data, size_t size) {
        static_cast<std::string*>(png_get_io_ptr(writer))
            ->append(reinterpret_cast<char*>(data), size);
      },
      [](png_structp) {});
  png_set_IHDR(png, info, picture.width, picture.height, style.depth,
               style.palette.empty() ? kTypes[picture.channels - 1]
                                     : PNG_COLOR_TYPE_PALETTE,
               style.interlaced ? PNG_INTERLACE_ADAM7 : PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  if (!style.palette.empty()) {
    png_set_PLTE(png, info,
                 reinterpret_cast<png_const_colorp>(style.palette.data()),
                 static_cast<int>(style.palette.size() / 3));
  }
  png_write_info(png, info);
  png_set_packing(png);

  std::string bytes;
  for (const char byte : picture.bytes) {
    bytes.push_back(byte);
    if (style.depth == 16) bytes.push_back(static_cast<char>(~byte));
  }
  std::vector<png_bytep> rows(picture.height);
  for (size_t y = 0; y < rows.size(); ++y)
    rows[y] =
        reinterpret_cast<png_bytep>(&bytes[y * bytes.size() / rows.size()]);
  png_write_image(png, rows.data());
  png_write_end(png, info);
  png_destroy_write_struct(&png, &info);
  return file;
}

std::string BigEndian(uint32_t value, int bytes) {
  std::string result;
  while (bytes-- > 0) result.push_back(static_cast<char>(value >> 8 * bytes));
  return result;
}

std::string PngChunk(const std::string& type, const std::string& data) {
  return BigEndian(data.size(), 4) + type + data +
         BigEndian(Crc(type + data), 4);
}

std::string ExifWith(int orientation, bool big_endian) {
  const auto number = [&](uint32_t value, int bytes) {
    std::string result = BigEndian(value, bytes);
    if (!big_endian) std::reverse(result.begin(), result.end());
    return result;
  };
  const auto entry = [&](int tag, int value) {
    return number(tag, 2) + number(3, 2) + number(1, 4) + number(value, 2) +
           number(0, 2);
  };
  return (big_endian ? "MM" : "II") + number(42, 2) + number(8, 4) +
         number(2, 2) + entry(0x100, 3) + entry(0x112, orientation) +
         number(0, 4);
}

}  // namespace isofeed::image_testing
