#ifndef ISOFEED_SRC_IMAGE_FOLLOWER_H_
#define ISOFEED_SRC_IMAGE_FOLLOWER_H_

#include <cstddef>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/schema.h"
#include "src/image/plan.h"
#include "src/load/row_sink.h"

namespace isofeed::internal::image {

// One cell that a follower must write.
struct FollowerCell {
  std::byte* Allocate(size_t size) const {
    return sink.Allocate(row, feature, size);
  }

  RowSink& sink;
  size_t row;
  size_t feature;
};

// A feature that goes through the same crops, resizes and flips as an image.
// Thread-safe.
class Follower {
 public:
  virtual ~Follower() = default;

  const Feature& output() const { return output_; }
  // Whether a cell is always as long as the one that it is made from.
  virtual bool keeps_length() const { return false; }

  // `in` is empty for a follower that has no input.
  virtual absl::Status Follow(const Plan& plan, Cell in,
                              const FollowerCell& out) const = 0;

 protected:
  explicit Follower(Feature output) : output_(std::move(output)) {}

 private:
  Feature output_;
};

using FollowerPtr = std::unique_ptr<const Follower>;

// `size` is that of every output image, if they have one.
absl::StatusOr<FollowerPtr> MakeMaskFollower(const Feature& input,
                                             const ImageMask& mask,
                                             std::optional<ImageSize> size);
absl::StatusOr<FollowerPtr> MakeBoxFollower(const Feature& input,
                                            const ImageBoxes& boxes);
absl::StatusOr<FollowerPtr> MakeKeyPointFollower(const Feature& input,
                                                 const ImageKeyPoints& points);

// These two have no input, and only report what was drawn.
FollowerPtr MakeCropFollower(const std::string& name);
FollowerPtr MakeFlipFollower(const std::string& name);

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_FOLLOWER_H_
