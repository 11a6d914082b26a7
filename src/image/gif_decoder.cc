#include "src/image/gif_decoder.h"

#include <gif_lib.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "src/base/status.h"
#include "src/image/color.h"

namespace isofeed::internal::image {
namespace {

// Reads a GIF up to the end of its first frame.
class GifReader {
 public:
  explicit GifReader(Encoded bytes)
      : unread_(bytes), gif_(DGifOpen(this, OnRead, &open_error_)) {}
  GifReader(const GifReader&) = delete;
  GifReader& operator=(const GifReader&) = delete;
  ~GifReader() {
    if (gif_ != nullptr) DGifCloseFile(gif_, nullptr);
  }

  // As in Pillow, the canvas grows to hold the frame.
  absl::StatusOr<ImageSize> ReadSize() {
    if (gif_ == nullptr) return Error(open_error_);
    for (GifRecordType type = UNDEFINED_RECORD_TYPE;
         type != IMAGE_DESC_RECORD_TYPE;) {
      if (DGifGetRecordType(gif_, &type) != GIF_OK) return Error(gif_->Error);
      if (type == TERMINATE_RECORD_TYPE) return Error(D_GIF_ERR_NO_IMAG_DSCR);
      if (type == EXTENSION_RECORD_TYPE && !ReadExtension())
        return Error(gif_->Error);
    }
    if (DGifGetImageDesc(gif_) != GIF_OK) return Error(gif_->Error);
    const GifImageDesc& frame = gif_->Image;
    if (frame.Height < 1 || frame.Width < 1)
      return Error(D_GIF_ERR_IMAGE_DEFECT);
    return ImageSize{std::max(gif_->SHeight, frame.Top + frame.Height),
                     std::max(gif_->SWidth, frame.Left + frame.Width)};
  }

  absl::StatusOr<Pixels> ReadBox(const Box& box, Buffer& buffer) {
    const GifImageDesc& frame = gif_->Image;
    // A code has at most 12 bits and 4,096 pixels, so that a tiny file cannot
    // claim much memory for its frame.
    if (Area({frame.Height, frame.Width}) / 4096 >
        static_cast<int64_t>(unread_.size()))
      return Error(D_GIF_ERR_READ_FAILED);
    const Palette palette = FramePalette();
    uint8_t* const pixels = buffer.Reserve(Area(box.size) * 3);
    // What the frame leaves uncovered has its transparent colour, or the first.
    std::vector<uint8_t> line(std::max(box.right(), frame.Left + frame.Width),
                              transparent_);
    const auto put_line = [&](int y) {
      if (y >= box.top && y < box.bottom())
        PaletteToRgb(palette, &line[box.left], box.size.width,
                     pixels + size_t{3} * box.size.width * (y - box.top));
    };
    for (int y = box.top; y < box.bottom(); ++y) {
      if (y < frame.Top || y >= frame.Top + frame.Height) put_line(y);
    }
    struct Pass {
      int first;
      int step;
    };
    for (const Pass& pass :
         frame.Interlace ? std::vector<Pass>{{0, 8}, {4, 8}, {2, 4}, {1, 2}}
                         : std::vector<Pass>{{0, 1}}) {
      for (int y = pass.first; y < frame.Height; y += pass.step) {
        if (DGifGetLine(gif_, &line[frame.Left], frame.Width) != GIF_OK)
          return Error(gif_->Error);
        put_line(frame.Top + y);
      }
    }
    return Pixels::Packed(pixels, box.size, 3);
  }

 private:
  bool ReadExtension() {
    int code = 0;
    GifByteType* block = nullptr;
    if (DGifGetExtension(gif_, &code, &block) != GIF_OK) return false;
    GraphicsControlBlock control;
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK &&
        control.TransparentColor != NO_TRANSPARENT_COLOR)
      transparent_ = control.TransparentColor;
    while (block != nullptr) {
      if (DGifGetExtensionNext(gif_, &block) != GIF_OK) return false;
    }
    return true;
  }

  // A file without one is grey.
  Palette FramePalette() const {
    const ColorMapObject* map = gif_->Image.ColorMap != nullptr
                                    ? gif_->Image.ColorMap
                                    : gif_->SColorMap;
    Palette palette = {};
    for (int i = 0; i < (map == nullptr ? 256 : map->ColorCount); ++i) {
      palette[i].fill(i);
      if (map != nullptr)
        palette[i] = {map->Colors[i].Red, map->Colors[i].Green,
                      map->Colors[i].Blue};
    }
    return palette;
  }

  absl::Status Error(int code) const {
    // That is not the record's fault, so it must not be masked.
    if (code == D_GIF_ERR_NOT_ENOUGH_MEM)
      return absl::ResourceExhaustedError("out of memory in the GIF decoder");
    const char* const cause = unread_.empty() || code == D_GIF_ERR_READ_FAILED
                                  ? "it is truncated or damaged"
                                  : GifErrorString(code);
    return Damaged(
        "cannot decode the GIF: ", cause == nullptr ? "it is damaged" : cause,
        "; copy or write it again");
  }

  static int OnRead(GifFileType* gif, GifByteType* out, int size) {
    Encoded& unread = static_cast<GifReader*>(gif->UserData)->unread_;
    const size_t count = std::min<size_t>(size, unread.size());
    std::memcpy(out, unread.data(), count);
    unread.remove_prefix(count);
    return static_cast<int>(count);
  }

  Encoded unread_;
  int open_error_ = 0;
  uint8_t transparent_ = 0;
  GifFileType* gif_;
};

}  // namespace

absl::StatusOr<Pixels> DecodeGif(Encoded bytes, ChooseBox choose,
                                 Buffer& buffer) {
  GifReader reader(bytes);
  ISOFEED_ASSIGN_OR_RETURN(const ImageSize size, reader.ReadSize());
  ISOFEED_ASSIGN_OR_RETURN(const Box box, choose({size}));
  return reader.ReadBox(box, buffer);
}

}  // namespace isofeed::internal::image
