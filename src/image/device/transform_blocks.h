#ifndef ISOFEED_SRC_IMAGE_DEVICE_TRANSFORM_BLOCKS_H_
#define ISOFEED_SRC_IMAGE_DEVICE_TRANSFORM_BLOCKS_H_

// Step 1: each lane reads the coefficients of one block of the crop, and writes
// its samples. The coefficients never reach device memory.

#include <cstdint>

#include "src/image/device/huffman.h"
#include "src/image/device/idct.h"
#include "src/image/device/job.h"
#include "src/image/zigzag.h"

namespace isofeed::internal::image::device {

// A tile's blocks are all of one plane, and so share their tables.
ISOFEED_PORTABLE uint32_t TilesOf(const Plane& plane) {
  return DivideUp(plane.height * plane.width, kTransformLanes);
}

class BlockTransformer {
 public:
  // What the team shares.
  struct Memory {
    LookUpTable table;
    // Each lane's dequantised coefficients in the order of the file, two to a
    // word. A lane has a column to itself.
    struct alignas(4) Pair {
      int16_t values[2];
    } coefficients[32][kTransformLanes];
    uint16_t quantizers[64];
  };

  ISOFEED_PORTABLE BlockTransformer(const Task& task, Memory& memory)
      : task_(task), job_(task.job()), memory_(memory) {}

  ISOFEED_PORTABLE void Run(uint32_t tile) const {
    int component = 0;
    while (tile >= TilesOf(job_.planes[component]))
      tile -= TilesOf(job_.planes[component++]);
    const Plane& plane = job_.planes[component];
    const uint32_t phase =
        component == 0 ? 0 : job_.scan.luma_blocks + component - 1;
    const uint32_t table = job_.scan.ac_tables >> phase & 1;

    Lanes::Each([&](int lane) {
      const auto* from = task_.InWorkspace<const FourWords>(
          job_.tables + table * sizeof(LookUpTable));
      for (uint32_t i = lane; i < sizeof(LookUpTable) / sizeof(FourWords);
           i += kTransformLanes)
        reinterpret_cast<FourWords*>(&memory_.table)[i] = from[i];
      if (lane < 64) memory_.quantizers[lane] = plane.quantizers[lane];
    });
    Lanes::Finish([&](int lane) {
      const uint32_t block = tile * kTransformLanes + lane;
      if (block >= plane.height * plane.width || task_.refused()) return;
      const uint32_t y = block / plane.width;
      const uint32_t x = block % plane.width;
      uint64_t* const out =
          task_.InWorkspace<uint64_t>(plane.samples) + 8 * y * plane.width + x;
      if (!Read(lane, StartOf(phase, y, x),
                job_.codes[kFirstAcTable + table]) ||
          !Transform(lane, out, plane.width))
        task_.Refuse();
    });
  }

 private:
  using Lanes = Team<kTransformLanes>;

  // For a block of the plane that starts at `phase` in an MCU.
  ISOFEED_PORTABLE BlockStart StartOf(uint32_t phase, uint32_t y,
                                      uint32_t x) const {
    if (phase == 0) {
      phase = (y & ((1 << job_.shift_down) - 1)) << job_.shift_across |
              (x & ((1 << job_.shift_across) - 1));
      y >>= job_.shift_down;
      x >>= job_.shift_across;
    }
    return task_.InWorkspace<BlockStart>(
        job_.starts)[(y * job_.scan.width + x) * job_.scan.mcu_blocks + phase];
  }

  // Step 0 has read these same codes, so they exist and lie within the data.
  ISOFEED_PORTABLE bool Read(int lane, BlockStart start,
                             const Code& code) const {
    ISOFEED_UNROLL
    for (int i = 0; i < 32; ++i) memory_.coefficients[i][lane] = {};
    IdctInputCheck range;
    const auto put = [&](uint32_t index, int value) {
      value *= memory_.quantizers[index];
      range.Add(value);
      memory_.coefficients[index / 2][lane].values[index % 2] =
          static_cast<int16_t>(value);
    };
    put(0, start.dc);

    const uint32_t* const words = task_.InJob<uint32_t>(job_.scan.data);
    uint32_t bit = start.bit;
    uint32_t index = 0;
    while (index < 63) {
      const uint32_t window =
          BitsFrom(SwapBytes(ReadOnly(words + bit / 32)),
                   SwapBytes(ReadOnly(words + bit / 32 + 1)), bit);
      Symbol symbol = memory_.table.Find(window);
      if (!symbol.exists())
        symbol = SearchCode(code, /*dc=*/false, window >> 16);
      bit += symbol.bits();
      index += symbol.advance();
      if (index < 64) put(index, symbol.ValueIn(window));
    }
    // Zeros that run past the block's end are damage.
    return range.ok() && (index == 63 || index >= Symbol::kEndOfBlock);
  }

  ISOFEED_PORTABLE bool Transform(int lane, uint64_t* out,
                                  uint32_t stride) const {
    constexpr auto kPlaces = ZigzagPlaces();
    int block[64];
    ISOFEED_UNROLL
    for (int i = 0; i < 32; ++i) {
      const Memory::Pair pair = memory_.coefficients[i][lane];
      block[kPlaces[2 * i]] = pair.values[0];
      block[kPlaces[2 * i + 1]] = pair.values[1];
    }
    return InverseDct(block, out, stride);
  }

  const Task task_;
  const Job& job_;
  Memory& memory_;
};

}  // namespace isofeed::internal::image::device

#endif  // ISOFEED_SRC_IMAGE_DEVICE_TRANSFORM_BLOCKS_H_
