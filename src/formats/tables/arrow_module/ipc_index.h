#ifndef ISOFEED_SRC_FORMATS_TABLES_ARROW_MODULE_IPC_INDEX_H_
#define ISOFEED_SRC_FORMATS_TABLES_ARROW_MODULE_IPC_INDEX_H_

// Where the messages of an Arrow IPC file or stream lie. Arrow's own readers
// keep that to themselves, and can only go through a stream from its start.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "arrow/ipc/options.h"
#include "arrow/type_fwd.h"
#include "src/formats/tables/arrow_module/arrow_io.h"
#include "src/formats/tables/table.h"

namespace isofeed::internal {

// An index is a list of messages. Each has these words, and a record batch then
// has kIpcFieldWords more for each field of the schema. Indexes are stored, so
// a change here needs a new kind of derived file.
struct IpcMessage {
  enum Kind : uint64_t { kBatch, kDictionary, kDictionaryDelta };
  Kind kind;
  // Of the metadata, which the body follows.
  uint64_t offset;
  uint64_t metadata_bytes;
  uint64_t body_bytes;
  // A batch's rows, or a dictionary's id.
  uint64_t rows_or_id;
};
inline constexpr size_t kIpcMessageWords = sizeof(IpcMessage) / 8;
// The offset and the size of the field's buffers, and its number of nulls.
inline constexpr size_t kIpcFieldWords = 3;

std::vector<uint64_t> IndexIpcMessages(TableInput& input);

// Whether it has a footer, and is not a bare stream.
bool IsIpcFile(TableInput& input);

// The schema, in the byte order of the file.
std::shared_ptr<arrow::Schema> ReadIpcSchema(TableInput& input,
                                             LimitedPool& pool);

arrow::ipc::IpcReadOptions IpcOptions(LimitedPool& pool);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_ARROW_MODULE_IPC_INDEX_H_
