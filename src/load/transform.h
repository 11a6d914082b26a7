#ifndef ISOFEED_SRC_LOAD_TRANSFORM_H_
#define ISOFEED_SRC_LOAD_TRANSFORM_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "src/load/loader.h"
#include "src/load/row_sink.h"

namespace isofeed::internal {

// Makes new features of a row from some of its old ones. Thread-safe.
class Transform {
 public:
  virtual ~Transform() = default;

  // `in` has a column for each input, and `out` takes each output. Rows that
  // have already failed have no valid cells, and must be skipped.
  virtual void Apply(LoadContext& context, absl::Span<const RowRef> rows,
                     Columns in, RowSink& out) const = 0;

  // The input whose first extent an output always has, if there is one.
  virtual std::optional<size_t> LengthSource(size_t /*output*/) const {
    return std::nullopt;
  }

  // Whether the wanted outputs mostly follow from the head of the only input,
  // as the length of a clip does from its header.
  virtual bool WorksFromHeads(const LoadContext& /*context*/,
                              Columns /*out*/) const {
    return false;
  }
  // If so, this comes first for each row. `head` is the start of a cell of
  // `size` bytes. It returns false if the row needs Apply after all.
  virtual bool ApplyToHead(std::string_view /*head*/, size_t /*size*/,
                           size_t /*row*/, RowSink& /*out*/) const {
    return false;
  }

  // Not null if a device can finish rows of this output.
  virtual const DeviceStage* DeviceStageOf(size_t /*output*/) const {
    return nullptr;
  }
};

// Applies `transform` to the features of `input` that `inputs` lists. An output
// replaces the feature of the same name, or else is added at the end. All other
// features pass through without a copy. It runs only if an output is wanted,
// and then must write them all.
absl::StatusOr<LoaderPtr> MakeTransformLoader(
    LoaderPtr input, std::vector<size_t> inputs, Schema outputs,
    std::unique_ptr<const Transform> transform);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_TRANSFORM_H_
