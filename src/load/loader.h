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

// Turns rows of record numbers into cells, which hold the bytes of the rows'
// features. Loaders form a tree with the shape of the pipeline, but without the
// stages that only reorder rows. Thread-safe.
class Loader {
 public:
  virtual ~Loader() = default;

  const Schema& schema() const { return schema_; }

  // For each row, fills its cell in every column that is not null, or else
  // fails the row in `context`. Even with no rows, it must call the inputs that
  // it would otherwise call, because that is how LoadSetting::needs is found.
  virtual void Load(LoadContext& context, absl::Span<const RowRef> rows,
                    Columns columns) const = 0;

  // A shortcut for rows so small that keeping a Cell for each would cost more
  // than copying their values. Each row is one piece, and each feature has a
  // fixed size. It writes the values of feature f, row after row, from
  // columns[f] on, and no row can fail. Returns false, and does nothing, if
  // this loader has no such shortcut.
  virtual bool LoadDense(absl::Span<const Piece> /*rows*/,
                         absl::Span<std::byte* const> /*columns*/) const {
    return false;
  }

  // A feature of a source, from which a feature of this loader comes with the
  // length of each cell unchanged.
  struct Origin {
    const RecordSource* source;
    size_t feature;
  };

  // The origin of `feature` in the rows that hold a record of `leaf`. Empty if
  // a stage makes the feature anew, or if it comes from another leaf.
  virtual std::optional<Origin> OriginOf(size_t feature,
                                         uint32_t leaf) const = 0;

  // Whether every cell of `feature` is just as its source gave it, untouched by
  // any stage.
  virtual bool BorrowsAll(size_t /*feature*/) const { return false; }

  // The stages that make `feature`, if they can leave their rows to a device
  // and no later stage reads the feature. Otherwise the list is empty. A
  // mixture may have one such stage for each of its inputs.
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
