#ifndef ISOFEED_SRC_GPU_PINNED_SOURCE_H_
#define ISOFEED_SRC_GPU_PINNED_SOURCE_H_

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace isofeed::internal {

// While it lives, every GPU's kernels can read a source's memory at the host's
// own addresses. Making one and destroying one both require a Gpu::Scope.
class PinnedSource {
 public:
  static absl::StatusOr<std::unique_ptr<PinnedSource>> Pin(
      absl::Span<const std::byte> memory);

  PinnedSource(const PinnedSource&) = delete;
  PinnedSource& operator=(const PinnedSource&) = delete;
  ~PinnedSource();

 private:
  PinnedSource() = default;

  // The starts of the registered ranges that it holds a share of.
  std::vector<const std::byte*> ranges_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_GPU_PINNED_SOURCE_H_
