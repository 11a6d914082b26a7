// Boxes and key points, and the features that report a crop and its flips.
// Coordinates are rounded to float32 after each move, as in torchvision.

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "src/base/status.h"
#include "src/image/follower.h"
#include "src/transforms/convert_value.h"

namespace isofeed::internal::image {

namespace {

// Moves one coordinate of a point. A flip mirrors it about `side - inset`.
float MovedAlong(const Step& move, int axis, float value, int inset) {
  const int side = axis == 0 ? move.from.width : move.from.height;
  const int new_side = axis == 0 ? move.to.size.width : move.to.size.height;
  if (move.kind == Step::kWindow)
    return value - static_cast<float>(axis == 0 ? move.to.left : move.to.top);
  if (move.kind == Step::kResize)
    return value * static_cast<float>(static_cast<double>(new_side) / side);
  const bool flips = (move.kind == Step::kMirror) == (axis == 0);
  return flips ? static_cast<float>(side - inset) - value : value;
}

bool IsFlipped(const Plan& plan, Step::Kind flip) {
  return std::ranges::count(plan.moves, flip, &Step::kind) % 2 == 1;
}

// Hands `change` each group of `group` numbers of a cell.
template <typename Change>
absl::Status ChangeGroups(Cell in, size_t group, const FollowerCell& out,
                          const Change& change) {
  std::vector<float> values(in.size / sizeof(float));
  if (values.size() % group != 0)
    return Damaged("it has ", values.size(), " numbers; give a multiple of ",
                   group);
  std::copy_n(in.data, in.size, reinterpret_cast<std::byte*>(values.data()));
  for (size_t first = 0; first < values.size(); first += group)
    change(&values[first]);
  for (float& value : values) value = Canonical(value);
  std::copy_n(reinterpret_cast<const std::byte*>(values.data()), in.size,
              out.Allocate(in.size));
  return absl::OkStatus();
}

absl::Status CheckCoordinates(const Feature& input, int64_t group,
                              const char* fix) {
  if (input.dtype != DType::kFloat32)
    return Invalid("\"", ToString({input}),
                   "\" is not float32; cast it before the image stage");
  if (input.shape.empty() ||
      (input.shape.back() != kVariable && input.shape.back() % group != 0) ||
      (input.shape.size() > 2 && input.shape.back() != group))
    return Invalid("the last extent of \"", ToString({input}), "\" is not ",
                   group, "; ", fix);
  return absl::OkStatus();
}

class BoxFollower final : public Follower {
 public:
  BoxFollower(const Feature& input, bool xywh) : Follower(input), xywh_(xywh) {}

  bool keeps_length() const override { return true; }

  absl::Status Follow(const Plan& plan, Cell in,
                      const FollowerCell& out) const override {
    return ChangeGroups(in, 4, out, [&](float* box) {
      for (int axis = 0; axis < 2; ++axis) {
        float low = box[axis];
        float high = box[axis + 2] + (xywh_ ? low : 0);
        for (const Step& move : plan.moves) {
          const auto side = static_cast<float>(axis == 0 ? move.to.size.width
                                                         : move.to.size.height);
          low = std::clamp(MovedAlong(move, axis, low, 0), 0.0F, side);
          high = std::clamp(MovedAlong(move, axis, high, 0), 0.0F, side);
          if (move.kind == (axis == 0 ? Step::kMirror : Step::kUpsideDown))
            std::swap(low, high);
        }
        box[axis] = low;
        box[axis + 2] = high - (xywh_ ? low : 0);
      }
    });
  }

 private:
  bool xywh_;
};

class KeyPointFollower final : public Follower {
 public:
  KeyPointFollower(const Feature& input, const ImageKeyPoints& points)
      : Follower(input),
        numbers_(points.visibility ? 3 : 2),
        flip_order_(points.flip_order) {}

  bool keeps_length() const override { return true; }

  absl::Status Follow(const Plan& plan, Cell in,
                      const FollowerCell& out) const override {
    const size_t group = numbers_ * std::max<size_t>(flip_order_.size(), 1);
    const bool reorders =
        !flip_order_.empty() &&
        IsFlipped(plan, Step::kMirror) != IsFlipped(plan, Step::kUpsideDown);
    return ChangeGroups(in, group, out, [&](float* object) {
      for (size_t i = 0; i < group; i += numbers_) MovePoint(plan, object + i);
      if (!reorders) return;
      const std::vector<float> former(object, object + group);
      for (const int point : flip_order_)
        object = std::copy_n(&former[point * numbers_], numbers_, object);
    });
  }

 private:
  void MovePoint(const Plan& plan, float* point) const {
    for (const Step& move : plan.moves) {
      for (int axis = 0; axis < 2; ++axis)
        point[axis] = MovedAlong(move, axis, point[axis], 1);
      const auto [height, width] = move.to.size;
      const bool is_inside =
          point[0] >= 0 && point[0] < static_cast<float>(width) &&
          point[1] >= 0 && point[1] < static_cast<float>(height);
      if (numbers_ == 3 && move.kind == Step::kWindow && !is_inside)
        point[2] = 0;
    }
  }

  size_t numbers_;
  std::vector<int> flip_order_;
};

class CropFollower final : public Follower {
 public:
  explicit CropFollower(const std::string& name)
      : Follower({name, DType::kFloat32, {4}}) {}

  absl::Status Follow(const Plan& plan, Cell /*in*/,
                      const FollowerCell& out) const override {
    // The output's own corners, taken back through each move.
    std::array<double, 4> box = {0, 0, 1.0 * plan.output.width,
                                 1.0 * plan.output.height};
    for (auto move = plan.moves.rbegin(); move != plan.moves.rend(); ++move) {
      const auto [height, width] = move->from;
      const auto [left, top, right, bottom] = box;
      if (move->kind == Step::kMirror)
        box = {width - right, top, width - left, bottom};
      if (move->kind == Step::kUpsideDown)
        box = {left, height - bottom, right, height - top};
      for (int i = 0; i < 4; i += 2) {
        box[i] =
            box[i] *
                (move->kind == Step::kResize ? width : move->to.size.width) /
                move->to.size.width +
            move->to.left;
        box[i + 1] =
            box[i + 1] *
                (move->kind == Step::kResize ? height : move->to.size.height) /
                move->to.size.height +
            move->to.top;
      }
    }
    std::array<float, 4> values;
    std::ranges::copy(box, values.begin());
    std::memcpy(out.Allocate(sizeof(values)), values.data(), sizeof(values));
    return absl::OkStatus();
  }
};

class FlipFollower final : public Follower {
 public:
  explicit FlipFollower(const std::string& name)
      : Follower({name, DType::kBool, {2}}) {}

  absl::Status Follow(const Plan& plan, Cell /*in*/,
                      const FollowerCell& out) const override {
    const bool flips[] = {IsFlipped(plan, Step::kMirror),
                          IsFlipped(plan, Step::kUpsideDown)};
    std::memcpy(out.Allocate(sizeof(flips)), flips, sizeof(flips));
    return absl::OkStatus();
  }
};

}  // namespace

absl::StatusOr<FollowerPtr> MakeBoxFollower(const Feature& input,
                                            const ImageBoxes& boxes) {
  ISOFEED_RETURN_IF_ERROR(
      CheckCoordinates(input, 4, "give four numbers for each box"));
  return std::make_unique<BoxFollower>(input, boxes.xywh);
}

absl::StatusOr<FollowerPtr> MakeKeyPointFollower(const Feature& input,
                                                 const ImageKeyPoints& points) {
  ISOFEED_RETURN_IF_ERROR(CheckCoordinates(
      input, points.visibility ? 3 : 2,
      "give two numbers for each point, or three with `visibility`"));
  return std::make_unique<KeyPointFollower>(input, points);
}

FollowerPtr MakeCropFollower(const std::string& name) {
  return std::make_unique<CropFollower>(name);
}

FollowerPtr MakeFlipFollower(const std::string& name) {
  return std::make_unique<FlipFollower>(name);
}

}  // namespace isofeed::internal::image
