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

  // Computes the outputs of `rows`. `in` has a column for each input feature,
  // and `out` has one for each output. Rows that have already failed have no
  // valid cells, and must be skipped.
  virtual void Apply(LoadContext& context, absl::Span<const RowRef> rows,
                     Columns in, RowSink& out) const = 0;

  // The index of the input whose length (first extent) this output always has,
  // if there is such an input.
  virtual std::optional<size_t> LengthSource(size_t /*output*/) const {
    return std::nullopt;
  }

  // Whether the wanted outputs can usually be worked out from the first bytes
  // of the only input, as a clip's length can from its header.
  virtual bool WorksFromHeads(const LoadContext& /*context*/,
                              Columns /*out*/) const {
    return false;
  }
  // If WorksFromHeads is true, this is tried on each row before Apply. `head`
  // is the start of an input cell of `size` bytes. Returns false if the row
  // needs Apply after all.
  virtual bool ApplyToHead(std::string_view /*head*/, size_t /*size*/,
                           size_t /*row*/, RowSink& /*out*/) const {
    return false;
  }

  // The stage by which a device can make this output's cells, or null.
  virtual const DeviceStage* DeviceStageOf(size_t /*output*/) const {
    return nullptr;
  }
};

// Applies `transform` to the features of `input` that `inputs` lists. An output
// replaces the feature of the same name, or else is added at the end. All other
// features pass through without a copy. The transform runs only if one of its
// outputs is wanted, and must then write them all.
absl::StatusOr<LoaderPtr> MakeTransformLoader(
    LoaderPtr input, std::vector<size_t> inputs, Schema outputs,
    std::unique_ptr<const Transform> transform);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_TRANSFORM_H_
