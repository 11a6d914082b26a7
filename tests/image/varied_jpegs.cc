#include "tests/image/varied_jpegs.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "tests/image/encode.h"

namespace isofeed::image_testing {

namespace {

// From flat blocks, which end at once, to full ones, which have no end code.
Picture VariedPicture(Rng& rng, int longest_side, int channels) {
  const int height = 1 + rng.Below(longest_side);
  const int width = 1 + rng.Below(longest_side);
  const int roughness = 1 << rng.Below(9);
  const int stripe = 1 + rng.Below(40);
  const int flat_rows = rng.Below(3) == 0 ? rng.Below(height + 1) : 0;
  const bool hard_edges = rng.Below(4) == 0;
  return Paint(height, width, channels, [&](int y, int x, int c) -> int {
    if (y < flat_rows) return 255;
    if (hard_edges) return (x / stripe + y / (c + 1) / stripe) % 2 * 255;
    return (c * 70 + (c + 1) * x + y * stripe / 8) / 2 +
           rng.Bits32() % roughness;
  });
}

void Damage(Rng& rng, std::string& file) {
  const size_t scan = file.find("\xFF\xDA");
  const size_t in_scan = scan + rng.Below(file.size() - scan);
  switch (rng.Below(7)) {
    case 0:
      return file.resize(in_scan);
    case 1:
      file.erase(in_scan,
                 rng.Below(std::min<size_t>(file.size() - in_scan, 40)));
      return;
    case 2:
      file.insert(in_scan, 1 + rng.Below(20), static_cast<char>(rng.Bits32()));
      return;
    case 3:  // Sixteen ones are never a code.
      file.insert(in_scan, std::string("\xFF\0\xFF\0\xFF\0\xFF\0", 8));
      return;
    case 4:
      file[rng.Below(scan)] = static_cast<char>(rng.Bits32());
      return;
    case 5:  // Steps so large that the transform overflows.
      file.replace(file.find("\xFF\xDB") + 5, 64, 64,
                   static_cast<char>(rng.Bits32()));
      return;
    default:
      file[in_scan] ^= static_cast<char>(1 << rng.Below(8));
  }
}

class FileBytes final : public Source {
 public:
  explicit FileBytes(std::vector<std::string> files)
      : files_(std::move(files)) {}

  Schema schema() const override {
    return {{"image", DType::kUint8, {kVariable}},
            {"number", DType::kInt64, {}}};
  }
  uint64_t size() const override { return files_.size(); }

  absl::Status Read(absl::Span<const uint64_t> records,
                    absl::Span<RowWriter> rows) const override {
    for (size_t i = 0; i < rows.size(); ++i) {
      const std::string& file = files_[records[i]];
      std::ranges::copy(file, rows[i].Write<uint8_t>(0, file.size()).begin());
      rows[i].Write<int64_t>(1)[0] = records[i];
    }
    return absl::OkStatus();
  }

 private:
  std::vector<std::string> files_;
};

}  // namespace

std::string VariedJpeg(uint64_t number, JpegKind kind, int longest_side) {
  constexpr std::pair<int, int> kSamplings[] = {{1, 1}, {1, 1}, {2, 2}, {2, 2},
                                                {2, 1}, {2, 1}, {1, 2}, {4, 1},
                                                {1, 4}, {4, 2}, {2, 4}};
  Rng rng(number, longest_side);
  const auto [across, down] = kSamplings[rng.Below(std::size(kSamplings))];
  JpegStyle style = {.across = across, .down = down};
  style.own_codes = rng.Bernoulli(0.5);
  style.quality = rng.Bernoulli(0.1) ? 100 : 5 + rng.Below(95);
  style.restarts = rng.Bernoulli(0.25);
  style.restart_interval = 1 + rng.Below(1 << rng.Below(8));
  if (rng.Bernoulli(0.5)) style.exif = ExifWith(1 + rng.Below(8), false);
  int channels = rng.Bernoulli(0.15) ? 1 : 3;
  if (kind == JpegKind::kOther) {
    if (rng.Bernoulli(0.2)) return ToPng(VariedPicture(rng, longest_side, 3));
    style.progressive = rng.Bernoulli(0.5);
    if (!style.progressive) channels = 4;
    style.across = std::min(across, 2);
    style.down = std::min(down, 2);
  }
  std::string file = ToJpeg(VariedPicture(rng, longest_side, channels), style);
  if (kind == JpegKind::kDamaged) Damage(rng, file);
  return file;
}

std::vector<std::string> MixedJpegs(uint64_t count, int longest_side) {
  std::vector<std::string> files;
  for (uint64_t i = 0; i < count; ++i) {
    files.push_back(VariedJpeg(i,
                               i % 10 == 3   ? JpegKind::kOther
                               : i % 10 == 7 ? JpegKind::kDamaged
                                             : JpegKind::kSequential,
                               longest_side));
  }
  return files;
}

Dataset FromFileBytes(std::vector<std::string> files, const std::string& name) {
  return FromSource(name, std::make_shared<FileBytes>(std::move(files)));
}

std::vector<ImageOptions> VariedRecipes(int side) {
  return {
      {.operations = {RandomResizedCrop{side, side}, RandomFlip{}}},
      {.operations = {RandomFlip{}, RandomCrop{side, side + 3, side}},
       .apply_exif_orientation = true},
      {.operations = {CenterCrop{2 * side + 1, 3 * side}}},
      {.operations = {RandomResizedCrop{side + 9, side, 0.001},
                      ResizeShorterSide{side / 2}, RandomFlip{},
                      CenterCrop{side / 2, side}},
       .grayscale = true,
       .apply_exif_orientation = true},
      {.operations = {RandomResizedCrop{
                          .height = side,
                          .width = side,
                          .interpolation = Interpolation::kBicubic},
                      TrivialAugment{.interpolation = Interpolation::kBilinear},
                      RandomErasing{.value = {9, 99, 199}}}},
      {.operations = {RandomResize{side / 2, side, side,
                                   Interpolation::kNearest},
                      PadTo{side, side}, ColorJitter{0.4, 0.4, 0.4, 0.5},
                      RandomGrayscale{}, GaussianBlur{7}, RandomSolarize{},
                      CenterCrop{side - 1, side - 3}},
       .crop_feature = "crop"},
      {.operations = {Resize{side, side, Interpolation::kNearestExact},
                      RandomFlip{0.5, true}, RandAugment{3},
                      RandomErasing{.noise = true}},
       .grayscale = true}};
}

}  // namespace isofeed::image_testing
