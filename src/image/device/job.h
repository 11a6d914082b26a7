#ifndef ISOFEED_SRC_IMAGE_DEVICE_JOB_H_
#define ISOFEED_SRC_IMAGE_DEVICE_JOB_H_

// What the CPU tells a device about one image. Offsets count bytes, from the
// start of the job or of its workspace.
//
// Step 0 finds where each block of the crop starts in the Huffman data, step 1
// turns those blocks into planes of samples, and each later step is a pass that
// makes one picture from the one before.

#include <cstdint>

#include "isofeed/pipeline/image.h"
#include "src/image/device/pixel.h"
#include "src/image/device/portable.h"
#include "src/image/effects/effect.h"
#include "src/load/device_task.h"

namespace isofeed::internal::image::device {

inline constexpr int kFindStep = 0;
inline constexpr int kTransformStep = 1;
inline constexpr int kFirstPassStep = 2;
inline constexpr int kMaxPasses = kMaxDeviceSteps - kFirstPassStep;

// The Huffman data is read in runs of this many bits.
inline constexpr uint32_t kRunBits = 512;
// The lanes that share one image in step 0.
inline constexpr int kFindLanes = 512;
// The blocks in a tile of step 1, with a lane for each.
inline constexpr int kTransformLanes = 128;

// A Huffman table, as a canonical code.
struct Code {
  // For each length less 1: the first 16-bit pattern that starts with no code
  // of this length or a shorter one.
  uint16_t limits[16];
  // For each length less 1: what to add to a code, modulo 256, to get the index
  // of its symbol.
  uint8_t offsets[16];
  uint8_t symbols[256];
};

// Two tables for DC coefficients come first, and then two for AC coefficients.
inline constexpr int kTables = 4;
inline constexpr int kFirstAcTable = 2;

// The one scan of a sequential JPEG. An MCU holds `luma_blocks` blocks of luma
// and then, unless the image is grey, a block of each chroma component.
struct Scan {
  // In the job: the data, without stuffed bytes and markers. Zeros follow it to
  // the end of its last run, and for 16 bytes more.
  uint32_t data;
  uint32_t bits;
  // In the job: for each restart interval, the bit at which it ends.
  uint32_t interval_ends;
  // 0 if the file has no restart marks.
  uint32_t intervals;
  uint32_t interval_blocks;

  uint32_t blocks;
  uint32_t mcus_across;
  uint32_t mcu_blocks;
  uint32_t luma_blocks;
  // Bit i tells which DC table block i of an MCU has, and which AC table.
  uint32_t dc_tables;
  uint32_t ac_tables;

  // The MCUs that the crop needs.
  uint32_t top, left, height, width;
};

// The samples of one component, for the MCUs that the crop needs.
struct Plane {
  // In the workspace.
  uint32_t samples;
  // In blocks. Both are 0 if the component is not needed.
  uint32_t height, width;
  // In the order of the file.
  uint16_t quantizers[64];
};

// Upsamples the planes, and converts their colours.
struct ColorPass {
  // The pixel at which the planes start, and that at which the output does.
  int plane_top, plane_left;
  int top, left;
  // The size of a whole chroma component.
  int chroma_height, chroma_width;
};

// Output pixel (y, x) is input pixel (top + down * a, left + across * b), where
// (a, b) is (y, x), or (x, y) if transposed. Outside the input lie zeros.
struct MovePass {
  int top, left;
  int down, across;
  bool transposed;
};

// Resizes one axis from `from` pixels to `to`, and keeps those from `first` on.
struct ResizePass {
  int from, to, first;
  Interpolation interpolation;
  bool reversed;
  // In the workspace: `stride` 16-bit numbers for each output. They are its
  // first input, its count of inputs, and their weights.
  uint32_t filter;
  uint32_t stride;
};

// Output pixel (0, 0) is pixel (top, left) of the changed picture.
struct EffectPass {
  effects::Effect effect;
  int top, left;
};

// A picture in the workspace, with one word for each pixel.
struct Canvas {
  uint32_t pixels;
  int height, width;
};

struct Pass {
  enum Kind { kColor, kMove, kResizeHeight, kResizeWidth, kEffect };

  Kind kind;
  Canvas in, out;
  union {
    ColorPass color;
    MovePass move;
    ResizePass resize;
    EffectPass effect;
  };
};

struct Job {
  JobOutline outline;
  Scan scan;
  // A chroma sample stands for 1 << shift pixels in each direction.
  int shift_down, shift_across;
  // In the workspace: step 0's look-up tables, its summary of each run, and the
  // BlockStart of each block in the crop's MCUs, in the order of the file.
  uint32_t tables, runs, starts;
  Code codes[kTables];
  Plane planes[3];
  // Of the output, which the last pass writes as packed bytes: 1 or 3.
  int channels;
  int pass_count;
  Pass passes[kMaxPasses];
};

struct alignas(8) BlockStart {
  // Of its first AC coefficient.
  uint32_t bit;
  int32_t dc;
};

// A task of the image stage, with typed views of its memory.
class Task {
 public:
  ISOFEED_PORTABLE explicit Task(DeviceTask& task)
      : job_(InDeviceMemory(task.job)),
        workspace_(InDeviceMemory(task.workspace)),
        task_(task) {}

  ISOFEED_PORTABLE const Job& job() const { return *InJob<Job>(0); }

  template <typename T>
  ISOFEED_PORTABLE const T* InJob(uint32_t offset) const {
    return reinterpret_cast<const T*>(job_ + offset);
  }
  template <typename T>
  ISOFEED_PORTABLE T* InWorkspace(uint32_t offset) const {
    return reinterpret_cast<T*>(workspace_ + offset);
  }
  ISOFEED_PORTABLE uint8_t* out() const {
    return reinterpret_cast<uint8_t*>(InDeviceMemory(task_.out));
  }

  // Once a step has refused the task, later steps must read nothing that it
  // should have written.
  ISOFEED_PORTABLE bool refused() const { return task_.refused != 0; }
  ISOFEED_PORTABLE void Refuse() const { task_.refused = 1; }

 private:
  const std::byte* job_;
  std::byte* workspace_;
  DeviceTask& task_;
};

// The picture that a pass reads.
struct InputPicture {
  ISOFEED_PORTABLE InputPicture(const Task& task, const Canvas& canvas)
      : pixels(task.InWorkspace<Pixel>(canvas.pixels)),
        height(canvas.height),
        width(canvas.width) {}

  ISOFEED_PORTABLE Pixel At(int y, int x) const {
    return ReadOnly(pixels + (y * width + x));
  }

  const Pixel* pixels;
  int height, width;
};

}  // namespace isofeed::internal::image::device

#endif  // ISOFEED_SRC_IMAGE_DEVICE_JOB_H_
