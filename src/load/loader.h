#ifndef ISOFEED_SRC_LOAD_LOADER_H_
#define ISOFEED_SRC_LOAD_LOADER_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "isofeed/pipeline/schema.h"
#include "src/load/context.h"
#include "src/load/record_source.h"

namespace isofeed::internal {

class DeviceStage;

// Turns rows of record numbers into cells. Loaders form a tree with the shape
// of the pipeline, less the stages that only reorder. Thread-safe.
class Loader {
 public:
  virtual ~Loader() = default;

  const Schema& schema() const { return schema_; }

  // Fills the wanted cells of each row, or fails the row in `context`. With no
  // rows, it must still call each input that it would otherwise.
  virtual void Load(LoadContext& context, absl::Span<const RowRef> rows,
                    Columns columns) const = 0;

  // A shortcut for rows so small that their cells would cost more than their
  // values. It writes each feature's values, row after row, to its column, and
  // no row can fail. Returns false, and does nothing, if there is no shortcut.
  virtual bool LoadDense(absl::Span<const Piece> /*rows*/,
                         absl::Span<std::byte* const> /*columns*/) const {
    return false;
  }

  // A feature of a source whose lengths `feature` keeps.
  struct Origin {
    const RecordSource* source;
    size_t feature;
  };

  // Where `feature` comes from in the rows that hold a record of `leaf`. Empty
  // if a stage makes it anew, or if it comes from another leaf.
  virtual std::optional<Origin> OriginOf(size_t feature,
                                         uint32_t leaf) const = 0;

  // Whether each cell of `feature` is its source's, untouched by any stage.
  virtual bool BorrowsAll(size_t /*feature*/) const { return false; }

  // The stages that make `feature`, if a device can finish their rows and no
  // later stage reads it. A mixture may have one for each of its inputs.
  virtual std::vector<const DeviceStage*> DeviceStagesOf(
      size_t /*feature*/) const {
    return {};
  }

 protected:
  explicit Loader(Schema schema) : schema_(std::move(schema)) {}

 private:
  Schema schema_;
};

inline bool AnyWanted(Columns columns) {
  return std::any_of(columns.begin(), columns.end(),
                     [](const Cell* column) { return column != nullptr; });
}

using LoaderPtr = std::shared_ptr<const Loader>;

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_LOADER_H_
