#include "src/image/png_decoder.h"

#include <png.h>

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "src/base/status.h"
#include "src/image/color.h"
#include "src/image/png_chunks.h"

namespace isofeed::internal::image {

namespace {

// One image's decoder.
class PngReader {
 public:
  explicit PngReader(Encoded bytes)
      : unread_(bytes),
        png_(png_create_read_struct_2(PNG_LIBPNG_VER_STRING, this, OnError,
                                      OnWarning, this, OnAllocate, nullptr)),
        info_(png_create_info_struct(png_)) {}
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  absl::StatusOr<ImageSize> ReadSize() {
    if (info_ == nullptr)
      return absl::ResourceExhaustedError("cannot start the PNG decoder");
    ISOFEED_RETURN_IF_ERROR(Call([&] {
      png_set_read_fn(png_, this, OnRead);
      png_set_crc_action(png_, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      // Text and colour profiles are not used, and could inflate without end.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_read_info(png_, info_);
    }));
    return ImageSize{static_cast<int>(png_get_image_height(png_, info_)),
                     static_cast<int>(png_get_image_width(png_, info_))};
  }

  // Before ReadBox: the bytes of the pixels as stored.
  uint64_t stored_bytes() const {
    return uint64_t{png_get_rowbytes(png_, info_)} *
           png_get_image_height(png_, info_);
  }

  absl::StatusOr<Pixels> ReadBox(const Box& box, bool grayscale,
                                 Buffer& buffer) {
    int passes = 1;
    ISOFEED_RETURN_IF_ERROR(Call([&] {
      png_set_expand(png_);
      png_set_strip_16(png_);
      png_set_strip_alpha(png_);
      if (!grayscale) png_set_gray_to_rgb(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    }));
    const int channels = png_get_channels(png_, info_);
    const size_t stride = png_get_rowbytes(png_, info_);
    uint8_t* const rows = buffer.Reserve(stride * box.size.height);
    ISOFEED_RETURN_IF_ERROR(Call([&] { ReadRows(box, passes, rows, stride); }));

    uint8_t* const corner = rows + ptrdiff_t{box.left} * channels;
    for (int y = 0; grayscale && channels == 3 && y < box.size.height; ++y) {
      RgbToGray(corner + y * stride, box.size.width, corner + y * stride);
    }
    return Pixels{corner, static_cast<ptrdiff_t>(stride), box.size,
                  grayscale ? 1 : 3};
  }

  // Gives the stored values of the whole image: one byte for each, or two with
  // the lower first.
  absl::StatusOr<Pixels> ReadValues(ImageSize size, Buffer& buffer) {
    if ((png_get_color_type(png_, info_) & ~PNG_COLOR_MASK_ALPHA) ==
        PNG_COLOR_TYPE_RGB)
      return Damaged(
          "the PNG holds colours, not one value for each pixel; save it as "
          "grey or with a palette, or give it an image stage of its own");
    int passes = 1;
    ISOFEED_RETURN_IF_ERROR(Call([&] {
      png_set_packing(png_);
      png_set_swap(png_);
      png_set_strip_alpha(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    }));
    const size_t stride = png_get_rowbytes(png_, info_);
    uint8_t* const rows = buffer.Reserve(stride * size.height);
    ISOFEED_RETURN_IF_ERROR(
        Call([&] { ReadRows({.size = size}, passes, rows, stride); }));
    return Pixels::Packed(rows, size, png_get_bit_depth(png_, info_) / 8);
  }

 private:
  // libpng reports errors by a long jump, so `calls` must hold nothing that
  // has a destructor.
  template <typename Calls>
  absl::Status Call(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) return LastError();
    calls();
    return absl::OkStatus();
  }

  absl::Status LastError() const {
    // Not the record's fault, so it must not be masked.
    if (out_of_memory_)
      return absl::ResourceExhaustedError("out of memory in the PNG decoder");
    return Damaged("cannot decode the PNG: ", message_);
  }

  // Only the last pass of an interlaced image can stop early.
  void ReadRows(const Box& box, int passes, uint8_t* rows, size_t stride) {
    const auto height = static_cast<int>(png_get_image_height(png_, info_));
    for (int pass = 1; pass <= passes; ++pass) {
      for (int y = 0; y < (pass == passes ? box.bottom() : height); ++y) {
        const bool wanted = y >= box.top && y < box.bottom();
        png_read_row(png_, wanted ? rows + (y - box.top) * stride : nullptr,
                     nullptr);
      }
    }
  }

  static void OnRead(png_structp png, png_bytep out, size_t size) {
    Encoded& unread = static_cast<PngReader*>(png_get_io_ptr(png))->unread_;
    // libpng ignores the checksums, so the file may end inside the last one.
    if (size > unread.size() && (png_get_io_state(png) & PNG_IO_CHUNK_CRC) == 0)
      png_error(png, "it is truncated");
    const size_t present = std::min(size, unread.size());
    std::memcpy(out, unread.data(), present);
    std::memset(out + present, 0, size - present);
    unread.remove_prefix(present);
  }

  static void* OnAllocate(png_structp png, size_t size) {
    void* const memory = std::malloc(size);
    if (memory == nullptr)
      static_cast<PngReader*>(png_get_mem_ptr(png))->out_of_memory_ = true;
    return memory;
  }

  [[noreturn]] static void OnError(png_structp png, const char* message) {
    auto* const self = static_cast<PngReader*>(png_get_error_ptr(png));
    std::snprintf(self->message_, sizeof(self->message_), "%s", message);
    png_longjmp(png, 1);
  }

  static void OnWarning(png_structp /*png*/, const char* /*message*/) {}

  Encoded unread_;
  char message_[200] = {};
  bool out_of_memory_ = false;
  png_structp png_;
  png_infop info_;
};

// Tells a PNG that lacks only its end mark from a truncated one.
absl::Status CheckUnmarkedPng(Encoded bytes, Buffer& buffer) {
  PngReader reader(bytes);
  ISOFEED_ASSIGN_OR_RETURN(const ImageSize size, reader.ReadSize());
  const Box last = {size.height - 1, 0, {1, 1}};
  absl::Status status =
      reader.ReadBox(last, /*grayscale=*/false, buffer).status();
  if (!absl::IsDataLoss(status)) return status;
  return Damaged(
      "the PNG is truncated: it has no IEND chunk, and not all of its pixels");
}

absl::Status CheckIsPng(Encoded bytes) {
  if (bytes.size() >= 8 && png_sig_cmp(bytes.data(), 0, 8) == 0)
    return absl::OkStatus();
  return Damaged("it has ", bytes.size(),
                 " bytes that are not a PNG; save masks as PNG, which keeps "
                 "their values exact");
}

// Deflate has a best ratio, so a tiny file cannot claim much memory.
absl::Status CheckHoldsImage(const PngChunks& chunks, const PngReader& reader,
                             ImageSize size) {
  constexpr uint64_t kBestRatio = 1032;
  if (reader.stored_bytes() <= chunks.compressed_bytes * kBestRatio)
    return absl::OkStatus();
  return Damaged("the PNG is truncated: ", chunks.compressed_bytes,
                 " bytes cannot hold an image ", Describe(size));
}

}  // namespace

absl::StatusOr<ImageSize> SizeOfPng(Encoded bytes) {
  ISOFEED_RETURN_IF_ERROR(CheckIsPng(bytes));
  return PngReader(bytes).ReadSize();
}

absl::StatusOr<Pixels> DecodePngValues(
    Encoded bytes, absl::FunctionRef<absl::Status(ImageSize)> check_size,
    Buffer& buffer) {
  ISOFEED_RETURN_IF_ERROR(CheckIsPng(bytes));
  ISOFEED_ASSIGN_OR_RETURN(const PngChunks chunks,
                           CheckPngChunks(bytes, /*with_orientation=*/false));
  PngReader reader(bytes);
  ISOFEED_ASSIGN_OR_RETURN(const ImageSize size, reader.ReadSize());
  ISOFEED_RETURN_IF_ERROR(check_size(size));
  ISOFEED_RETURN_IF_ERROR(CheckHoldsImage(chunks, reader, size));
  return reader.ReadValues(size, buffer);
}

absl::StatusOr<Pixels> DecodePng(Encoded bytes, const ImageOptions& options,
                                 ChooseBox choose, Buffer& buffer) {
  ISOFEED_ASSIGN_OR_RETURN(
      const PngChunks chunks,
      CheckPngChunks(bytes, options.apply_exif_orientation));
  PngReader reader(bytes);
  ISOFEED_ASSIGN_OR_RETURN(const ImageSize size, reader.ReadSize());
  ISOFEED_ASSIGN_OR_RETURN(const Box box, choose({size, chunks.orientation}));
  ISOFEED_RETURN_IF_ERROR(CheckHoldsImage(chunks, reader, size));
  if (!chunks.has_end_mark)
    ISOFEED_RETURN_IF_ERROR(CheckUnmarkedPng(bytes, buffer));
  return reader.ReadBox(box, options.grayscale, buffer);
}

std::string PngDecoderVersion() {
  return absl::StrCat("libpng ", png_get_libpng_ver(nullptr));
}

}  // namespace isofeed::internal::image
