#ifndef ISOFEED_SRC_IMAGE_PIXELS_H_
#define ISOFEED_SRC_IMAGE_PIXELS_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "isofeed/pipeline/image.h"

namespace isofeed::internal::image {

// JPEG's limit, applied to every image and to every size in a spec.
inline constexpr int kMaxSide = 65535;
inline constexpr int kMaxChannels = 4;

inline int64_t Area(ImageSize size) {
  return int64_t{size.height} * size.width;
}

inline std::string Describe(ImageSize size) {
  return absl::StrCat(size.height, " high and ", size.width, " wide");
}

struct Box {
  int top = 0;
  int left = 0;
  ImageSize size = {};

  int bottom() const { return top + size.height; }
  int right() const { return left + size.width; }
  bool operator==(const Box&) const = default;
};

// A view of interleaved 8-bit pixels.
struct Pixels {
  const uint8_t* data;
  ptrdiff_t stride;
  ImageSize size;
  int channels;

  static Pixels Packed(const uint8_t* data, ImageSize size, int channels) {
    return {data, ptrdiff_t{size.width} * channels, size, channels};
  }

  const uint8_t* row(int y) const { return data + y * stride; }
  size_t row_bytes() const {
    return static_cast<size_t>(size.width) * channels;
  }

  // Requires a box inside the view.
  Pixels Crop(const Box& box) const {
    return {row(box.top) + ptrdiff_t{box.left} * channels, stride, box.size,
            channels};
  }
};

// Scratch memory that is reused from one image to the next.
class Buffer {
 public:
  // Uninitialised, and aligned to a cache line. Invalidates the previous
  // result.
  uint8_t* Reserve(size_t size) {
    if (size > capacity_) {
      data_.reset();
      capacity_ = 0;
      data_.reset(new Line[size / sizeof(Line) + 1]);
      capacity_ = size;
    }
    return reinterpret_cast<uint8_t*>(data_.get());
  }

  // Keeps one rare, huge image from pinning memory in every thread.
  void ReleaseIfLarge() {
    if (capacity_ > size_t{32} << 20) *this = {};
  }

 private:
  struct alignas(64) Line {
    uint8_t bytes[64];
  };

  std::unique_ptr<Line[]> data_;
  size_t capacity_ = 0;
};

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_PIXELS_H_
