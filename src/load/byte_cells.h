#ifndef ISOFEED_SRC_LOAD_BYTE_CELLS_H_
#define ISOFEED_SRC_LOAD_BYTE_CELLS_H_

// Features of type uint8[-1], which hold text or the bytes of a file.

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "src/base/features.h"
#include "src/base/status.h"
#include "src/load/row_sink.h"
#include "src/store/file.h"

namespace isofeed::internal {

// A stage that needs only a header puts this in the size of the cells that it
// offers. A producer may then give only the first kCellHeadBytes, along with
// the size of the whole.
inline constexpr size_t kOnlyHeadWanted = Cell::kUnwritten - 1;
inline constexpr size_t kCellHeadBytes = 4096;

inline std::string_view TextOf(const Cell& cell) {
  return {reinterpret_cast<const char*>(cell.data), cell.size};
}

// As FindFeature, for one that must be uint8[-1]. `meaning_and_fix` ends the
// error for any other.
inline absl::StatusOr<size_t> FindBytes(const Schema& schema,
                                        const std::string& name,
                                        const char* meaning_and_fix) {
  ISOFEED_ASSIGN_OR_RETURN(const size_t index, FindFeature(schema, name));
  const Feature& feature = schema[index];
  if (feature.dtype == DType::kUint8 && feature.shape.size() == 1 &&
      feature.is_variable())
    return index;
  return Invalid("\"", ToString({feature}), "\" is not uint8[-1], the type of ",
                 meaning_and_fix);
}

// Fills a cell with a copy of a file, or of its head if that is all it wants.
inline absl::Status PutWholeFile(const File& file, size_t row, size_t feature,
                                 RowSink& sink) {
  if (sink.SizeOfCell(row, feature) != kOnlyHeadWanted)
    return file.ReadAt(0, file.size(),
                       sink.Allocate(row, feature, file.size()));
  const size_t size = std::min<size_t>(file.size(), kCellHeadBytes);
  std::byte* const head = sink.arena().Bytes(size);
  sink.Borrow(row, feature, head, file.size());
  return file.ReadAt(0, size, head);
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_BYTE_CELLS_H_
