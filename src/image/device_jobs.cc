#include "src/image/device_jobs.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>

#include "src/image/device/steps.h"
#include "src/image/unstuff.h"
#include "src/image/zigzag.h"

namespace isofeed::internal::image {

namespace device {
namespace {

// These limits bound the time of every kernel, and keep each index in 32 bits.
constexpr size_t kMaxScanBytes = 8'000'000;
constexpr uint64_t kMaxBlocks = 1 << 20;
// Of the restart intervals that one lane reads.
constexpr uint32_t kMaxLaneBytes = 64 << 10;
constexpr int64_t kMaxPassPixels = 1 << 26;
constexpr int64_t kMaxTeamPixels = 1 << 21;
constexpr int64_t kMaxTaps = 256;

static_assert(kMaxScanBytes * 8 / kRunBits < BlockFinder::kMaxRuns);

size_t AlignForJob(size_t bytes) {
  return (bytes + kJobAlignment - 1) / kJobAlignment * kJobAlignment;
}

// Returns false for a table that libjpeg-turbo would refuse.
bool WriteCode(const HuffmanSpec& spec, bool dc, Code& code) {
  uint32_t next = 0;
  uint32_t index = 0;
  for (int length = 1; length <= 16; ++length, next *= 2) {
    code.offsets[length - 1] = index - next;
    index += spec.counts[length - 1];
    next += spec.counts[length - 1];
    // No code may be all ones.
    if (next >= 1U << length) return false;
    code.limits[length - 1] = next << (16 - length);
  }
  std::copy(spec.symbols.begin(), spec.symbols.end(), code.symbols);
  return !dc || std::ranges::max(spec.symbols) <= 15;
}

// Fills in a Job, and lays out its workspace. Each method that returns false
// has found that the device does not take it.
class JobWriter {
 public:
  JobWriter(const SequentialJpeg& jpeg, const Plan& plan, bool grayscale)
      : jpeg_(jpeg), plan_(plan), scan_(job_.scan) {
    job_.channels = grayscale ? 1 : 3;
  }

  const std::byte* Write(Offload& offload) {
    if (!DescribeScan() || !DescribeTables()) return nullptr;
    ChooseBlocks();
    if (!DescribePasses()) return nullptr;
    PlacePictures();

    scan_.interval_ends = AlignForJob(sizeof(Job));
    scan_.data =
        AlignForJob(scan_.interval_ends + scan_.intervals * sizeof(uint32_t));
    std::byte* const out = offload.Reserve(
        scan_.data + jpeg_.scan.size() + kScanSlack, workspace_bytes_);
    if (out == nullptr || !CopyScan(out)) return nullptr;
    job_.outline.workspace_bytes = workspace_bytes_;
    job_.outline.cost = scan_.bits;
    std::memcpy(out, &job_, sizeof(job_));
    return out;
  }

 private:
  // The zeros that follow the data.
  static constexpr size_t kScanSlack = kRunBits / 8 + sizeof(FourWords);

  uint32_t Allocate(size_t bytes) {
    const size_t offset = workspace_bytes_;
    workspace_bytes_ += AlignForJob(bytes);
    return offset;
  }

  bool has_chroma() const { return jpeg_.components == 3; }
  int mcu_height() const { return 8 << job_.shift_down; }
  int mcu_width() const { return 8 << job_.shift_across; }

  bool DescribeScan() {
    const auto [height, width] = jpeg_.header.size;
    const auto down = static_cast<unsigned>(jpeg_.down);
    const auto across = static_cast<unsigned>(jpeg_.across);
    if (!std::has_single_bit(down * across) || down * across > 8) return false;
    // libjpeg-turbo does not smooth chroma that is only two samples wide.
    if (across == 2 && width <= 4) return false;
    job_.shift_down = std::countr_zero(down);
    job_.shift_across = std::countr_zero(across);
    scan_.luma_blocks = down * across;
    scan_.mcu_blocks = scan_.luma_blocks + (has_chroma() ? 2 : 0);
    scan_.mcus_across = DivideUp(width, mcu_width());
    const uint32_t mcus = scan_.mcus_across * DivideUp(height, mcu_height());
    scan_.blocks = mcus * scan_.mcu_blocks;
    if (jpeg_.restart_interval > 0) {
      scan_.intervals = DivideUp(mcus, jpeg_.restart_interval);
      scan_.interval_blocks = jpeg_.restart_interval * scan_.mcu_blocks;
    }
    // A single interval is a plain scan.
    if (scan_.intervals == 1) scan_.intervals = 0;
    return scan_.blocks < kMaxBlocks && jpeg_.scan.size() <= kMaxScanBytes;
  }

  // Luma gets the first table of a pair, and any other table the second. `mask`
  // gets a bit for each block of an MCU that has the second.
  bool DescribeTablePair(const std::array<HuffmanSpec, 3>& specs, bool dc,
                         uint32_t& mask) {
    const HuffmanSpec* second = nullptr;
    for (int i = 1; i < jpeg_.components; ++i) {
      if (specs[i] == specs[0]) continue;
      if (second != nullptr && specs[i] != *second) return false;
      second = &specs[i];
      mask |= 1U << (scan_.luma_blocks + i - 1);
    }
    Code* const codes = job_.codes + (dc ? 0 : kFirstAcTable);
    return WriteCode(specs[0], dc, codes[0]) &&
           (second == nullptr || WriteCode(*second, dc, codes[1]));
  }

  bool DescribeTables() {
    for (int i = 0; i < jpeg_.components; ++i) {
      // libjpeg-turbo takes larger ones for negative numbers.
      if (std::ranges::max(jpeg_.quantizers[i]) > INT16_MAX) return false;
      for (int k = 0; k < 64; ++k)
        job_.planes[i].quantizers[k] = jpeg_.quantizers[i][kZigzag[k]];
    }
    if (!DescribeTablePair(jpeg_.dc_tables, /*dc=*/true, scan_.dc_tables) ||
        !DescribeTablePair(jpeg_.ac_tables, /*dc=*/false, scan_.ac_tables))
      return false;
    // If all components shared their tables, a wrong guess of the place in the
    // MCU would never be put right.
    return !has_chroma() || scan_.intervals > 0 ||
           (scan_.dc_tables | scan_.ac_tables) != 0;
  }

  void ChooseBlocks() {
    const Box& box = plan_.source;
    const auto [height, width] = jpeg_.header.size;
    const int planes = has_chroma() && job_.channels == 3 ? 3 : 1;
    // Smooth upsampling reads the chroma of the next pixel on each side.
    const int above = planes == 3 && job_.shift_down == 1 ? 1 : 0;
    const int beside = planes == 3 && job_.shift_across == 1 ? 1 : 0;
    scan_.top = std::max(box.top - above, 0) / mcu_height();
    scan_.left = std::max(box.left - beside, 0) / mcu_width();
    scan_.height =
        DivideUp(std::min(box.bottom() + above, height), mcu_height()) -
        scan_.top;
    scan_.width = DivideUp(std::min(box.right() + beside, width), mcu_width()) -
                  scan_.left;

    job_.outline.tiles[kFindStep] = 1;
    for (int i = 0; i < planes; ++i) {
      Plane& plane = job_.planes[i];
      plane.height = scan_.height << (i == 0 ? job_.shift_down : 0);
      plane.width = scan_.width << (i == 0 ? job_.shift_across : 0);
      job_.outline.tiles[kTransformStep] += TilesOf(plane);
    }
    job_.tables = Allocate((kTables - kFirstAcTable) * sizeof(LookUpTable));
    job_.runs = Allocate(DivideUp(jpeg_.scan.size() * 8, kRunBits) *
                         sizeof(RunSummary));
    job_.starts = Allocate(scan_.height * scan_.width * scan_.mcu_blocks *
                           sizeof(BlockStart));
  }

  // Returns null if there is no room for the pass.
  Pass* AddPass(Pass::Kind kind, ImageSize size) {
    if (job_.pass_count == kMaxPasses || Area(size) > kMaxPassPixels ||
        std::max(size.height, size.width) > kMaxSide)
      return nullptr;
    Pass& pass = job_.passes[job_.pass_count];
    pass.kind = kind;
    pass.out = {0, size.height, size.width};
    job_.outline.tiles[kFirstPassStep + job_.pass_count++] = TilesOf(pass.out);
    return &pass;
  }

  bool AddMove(ImageSize size, const MovePass& move) {
    Pass* const pass = AddPass(Pass::kMove, size);
    if (pass != nullptr) pass->move = move;
    return pass != nullptr;
  }

  bool AddResize(Pass::Kind kind, ImageSize size, int from, int to, int first,
                 Interpolation interpolation, bool reversed) {
    const int64_t room = AxisFilter(from, to, interpolation).room();
    Pass* const pass = AddPass(kind, size);
    if (pass == nullptr || room > kMaxTaps) return false;
    const uint32_t stride = room + 2;
    const int outputs = kind == Pass::kResizeHeight ? size.height : size.width;
    const uint32_t filter = Allocate(outputs * stride * sizeof(uint16_t));
    pass->resize = {from, to, first, interpolation, reversed, filter, stride};
    return true;
  }

  bool AddEffect(const Step& step) {
    bool has_one_team = false;
    step.effect.Visit([&]<typename Kind>(const Kind&) {
      has_one_team = effects::UsesHistogram<Kind>;
    });
    Pass* const pass = AddPass(Pass::kEffect, step.needed.size);
    if (pass == nullptr || (has_one_team && Area(step.from) > kMaxTeamPixels))
      return false;
    pass->effect = {step.effect, step.needed.top, step.needed.left};
    if (has_one_team)
      job_.outline.tiles[kFirstPassStep + job_.pass_count - 1] = 1;
    return true;
  }

  // `in` is the size of the pixels at hand.
  bool AddPassesOf(const Step& step, ImageSize in) {
    const Box& part = step.needed;
    switch (step.kind) {
      case Step::kWindow:
        return AddMove(part.size, {step.to.top, step.to.left, 1, 1, false});
      case Step::kMirror:
        return AddMove(part.size, {0, in.width - 1, 1, -1, false});
      case Step::kUpsideDown:
        return AddMove(part.size, {in.height - 1, 0, -1, 1, false});
      case Step::kTranspose:
        return AddMove(part.size, {0, 0, 1, 1, true});
      case Step::kEffect:
        return AddEffect(step);
      case Step::kResize:
      case Step::kResizeAndMirror:
        return AddResize(Pass::kResizeHeight, {part.size.height, in.width},
                         step.from.height, step.to.size.height, part.top,
                         step.interpolation, /*reversed=*/false) &&
               AddResize(Pass::kResizeWidth, part.size, step.from.width,
                         step.to.size.width, part.left, step.interpolation,
                         step.kind == Step::kResizeAndMirror);
    }
    return false;
  }

  bool DescribePasses() {
    ImageSize size = plan_.source.size;
    Pass* const first = AddPass(Pass::kColor, size);
    if (first == nullptr) return false;
    first->color = {
        .plane_top = static_cast<int>(scan_.top) * mcu_height(),
        .plane_left = static_cast<int>(scan_.left) * mcu_width(),
        .top = plan_.source.top,
        .left = plan_.source.left,
        .chroma_height =
            static_cast<int>(DivideUp(jpeg_.header.size.height, jpeg_.down)),
        .chroma_width =
            static_cast<int>(DivideUp(jpeg_.header.size.width, jpeg_.across))};
    for (const Step& step : plan_.steps) {
      if (!AddPassesOf(step, size)) return false;
      size = step.needed.size;
    }
    return true;
  }

  // The passes write to two buffers by turns. The second starts as the planes.
  void PlacePictures() {
    size_t sizes[2] = {};
    for (Plane& plane : job_.planes) {
      plane.samples = sizes[1];
      sizes[1] += size_t{64} * plane.height * plane.width;
    }
    for (int i = 0; i + 1 < job_.pass_count; ++i) {
      const Canvas& out = job_.passes[i].out;
      sizes[i % 2] =
          std::max(sizes[i % 2], sizeof(Pixel) * out.height * out.width);
    }
    const uint32_t buffers[2] = {Allocate(sizes[0]), Allocate(sizes[1])};
    for (Plane& plane : job_.planes) plane.samples += buffers[1];
    for (int i = 0; i < job_.pass_count; ++i) {
      job_.passes[i].out.pixels = buffers[i % 2];
      if (i > 0) job_.passes[i].in = job_.passes[i - 1].out;
    }
  }

  // The markers must be exactly the restart marks in turn, and the end mark.
  bool CopyScan(std::byte* job) {
    constexpr int kFirstRestartMark = 0xD0;
    constexpr int kEndMark = 0xD9;
    auto* const data = reinterpret_cast<uint8_t*>(job + scan_.data);
    auto* const ends = reinterpret_cast<uint32_t*>(job + scan_.interval_ends);
    Encoded rest = jpeg_.scan;
    size_t size = 0;
    const uint32_t parts = std::max(scan_.intervals, 1U);
    for (uint32_t i = 0; i < parts; ++i) {
      const Unstuffed part = Unstuff(rest, data + size);
      const int mark = i + 1 == parts ? kEndMark : kFirstRestartMark + i % 8;
      if (part.written == 0 || part.read + 2 > rest.size() ||
          rest[part.read + 1] != mark)
        return false;
      rest.remove_prefix(part.read + 2);
      size += part.written;
      if (scan_.intervals > 0) ends[i] = size * 8;
    }
    std::memset(data + size, 0, kScanSlack);
    scan_.bits = size * 8;
    return LanesAreShort(ends);
  }

  bool LanesAreShort(const uint32_t* ends) const {
    for (uint32_t lane = 0;
         lane < std::min<uint32_t>(kFindLanes, scan_.intervals); ++lane) {
      uint32_t bits = 0;
      for (uint32_t i = lane; i < scan_.intervals; i += kFindLanes)
        bits += ends[i] - (i == 0 ? 0 : ends[i - 1]);
      if (bits > 8 * kMaxLaneBytes) return false;
    }
    return true;
  }

  const SequentialJpeg& jpeg_;
  const Plan& plan_;
  Job job_ = {};
  Scan& scan_;
  size_t workspace_bytes_ = 0;
};

}  // namespace
}  // namespace device

const std::byte* WriteDeviceJob(const SequentialJpeg& jpeg, const Plan& plan,
                                bool grayscale, Offload& offload) {
  return device::JobWriter(jpeg, plan, grayscale).Write(offload);
}

}  // namespace isofeed::internal::image
