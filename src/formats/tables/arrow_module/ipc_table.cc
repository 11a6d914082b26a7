#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "arrow/ipc/dictionary.h"
#include "arrow/ipc/message.h"
#include "arrow/ipc/reader.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "src/formats/tables/arrow_module/flatten.h"
#include "src/formats/tables/arrow_module/ipc_index.h"
#include "src/formats/tables/arrow_module/readers.h"

namespace isofeed::internal {

namespace {

// A stream of the schema and some chosen messages of another.
class ChosenMessages final : public arrow::ipc::MessageReader {
 public:
  ChosenMessages(std::shared_ptr<arrow::io::RandomAccessFile> file,
                 std::vector<IpcMessage> chosen)
      : file_(std::move(file)), chosen_(std::move(chosen)) {}

  arrow::Result<std::unique_ptr<arrow::ipc::Message>> ReadNextMessage()
      override {
    if (next_++ == 0) return arrow::ipc::ReadMessage(file_.get());
    if (next_ - 2 >= chosen_.size()) return nullptr;
    const IpcMessage& message = chosen_[next_ - 2];
    ARROW_ASSIGN_OR_RAISE(
        auto metadata, file_->ReadAt(message.offset, message.metadata_bytes));
    ARROW_ASSIGN_OR_RAISE(auto body,
                          file_->ReadAt(message.offset + message.metadata_bytes,
                                        message.body_bytes));
    return arrow::ipc::Message::Open(std::move(metadata), std::move(body));
  }

 private:
  const std::shared_ptr<arrow::io::RandomAccessFile> file_;
  const std::vector<IpcMessage> chosen_;
  size_t next_ = 0;
};

class IpcTable final : public Table {
 public:
  IpcTable(TableInput& input, std::vector<uint64_t> index)
      : index_(std::move(index)), has_footer_(IsIpcFile(input)) {
    LimitedPool pool(input.memory_limit());
    schema_ = ReadIpcSchema(input, pool);
    ListLeaves(*schema_, columns_, paths_);
    for (size_t at = 0; at < index_.size(); at += kIpcMessageWords) {
      if (MessageAt(at).kind != IpcMessage::kBatch) {
        dictionaries_.push_back(at);
        continue;
      }
      batches_.push_back(at);
      group_rows_.push_back(MessageAt(at).rows_or_id);
      at += kIpcFieldWords * schema_->num_fields();
    }
    for (size_t column = 0; column < columns_.size(); ++column) {
      // A null may also be one of a dictionary's values.
      bool found = paths_[column].has_dictionary;
      for (size_t group = 0; !found && group < batches_.size(); ++group)
        found = FieldWords(group, column)[2] > 0;
      columns_[column].may_have_nulls &= found;
    }
  }

  uint64_t memory_bytes() const override {
    return 12 * index_.size() + 512 * columns_.size();
  }

  Range RangeOf(size_t group, size_t column) const override {
    return {FieldWords(group, column)[0], FieldWords(group, column)[1]};
  }

  DecodedGroup Decode(
      TableInput& input, size_t group,
      const std::vector<ColumnRequest>& requests) const override {
    const auto memory = std::make_shared<GroupMemory>(input.memory_limit());
    DecodedGroup decoded;
    DecodeInto(decoded, input, group, requests, *memory);
    decoded.owned_bytes = memory->pool.bytes_allocated();
    decoded.owner = memory;
    return decoded;
  }

 private:
  IpcMessage MessageAt(size_t at) const {
    IpcMessage message;
    std::memcpy(&message, &index_[at], sizeof(message));
    return message;
  }

  const uint64_t* FieldWords(size_t group, size_t column) const {
    return &index_[batches_[group] + kIpcMessageWords +
                   kIpcFieldWords * paths_[column].field];
  }

  void DecodeInto(DecodedGroup& decoded, TableInput& input, size_t group,
                  const std::vector<ColumnRequest>& requests,
                  GroupMemory& memory) const {
    arrow::ipc::IpcReadOptions options = IpcOptions(memory.pool);
    std::vector<int>& fields = options.included_fields;
    for (const ColumnRequest& request : requests)
      fields.push_back(paths_[request.column].field);
    std::ranges::sort(fields);
    fields.erase(std::unique(fields.begin(), fields.end()), fields.end());
    const bool stands_alone =
        schema_->is_native_endian() &&
        std::ranges::none_of(paths_, [&](const LeafPath& path) {
          return path.has_dictionary &&
                 std::ranges::binary_search(fields, path.field);
        });
    const auto batch = stands_alone
                           ? ReadAlone(input, group, options, memory.pool)
                           : ReadInContext(input, group, options, memory.pool);
    Require(batch != nullptr && batch->num_columns() == std::ssize(fields),
            "a record batch does not match the schema");
    for (const ColumnRequest& request : requests) {
      const LeafPath& path = paths_[request.column];
      const int place =
          std::ranges::lower_bound(fields, path.field) - fields.begin();
      decoded.columns.emplace_back().push_back(
          Flatten(batch->column(place), path, request, memory));
    }
  }

  // Reads only the batch's metadata, and the buffers of the included fields.
  std::shared_ptr<arrow::RecordBatch> ReadAlone(
      TableInput& input, size_t group,
      const arrow::ipc::IpcReadOptions& options, LimitedPool& pool) const {
    const IpcMessage message = MessageAt(batches_[group]);
    const auto metadata =
        ValueOf(ArrowFileOf(input, pool)
                    ->ReadAt(message.offset, message.metadata_bytes));
    const auto body = ArrowFileOf(
        input, pool, /*may_lend=*/true,
        {message.offset + message.metadata_bytes, message.body_bytes});
    const arrow::ipc::DictionaryMemo none;
    return ValueOf(arrow::ipc::ReadRecordBatch(*metadata, schema_, &none,
                                               options, body.get()));
  }

  // Only Arrow's readers of whole files know dictionaries, and swap bytes.
  std::shared_ptr<arrow::RecordBatch> ReadInContext(
      TableInput& input, size_t group,
      const arrow::ipc::IpcReadOptions& options, LimitedPool& pool) const {
    const auto file = ArrowFileOf(input, pool, /*may_lend=*/true);
    if (has_footer_) {
      return ValueOf(
          ValueOf(arrow::ipc::RecordBatchFileReader::Open(file, options))
              ->ReadRecordBatch(static_cast<int>(group)));
    }
    auto messages = std::make_unique<ChosenMessages>(file, MessagesFor(group));
    return ValueOf(ValueOf(arrow::ipc::RecordBatchStreamReader::Open(
                               std::move(messages), options))
                       ->Next());
  }

  // The dictionaries that are in force at a batch, what has been added to them,
  // and the batch.
  std::vector<IpcMessage> MessagesFor(size_t group) const {
    std::map<uint64_t, std::vector<IpcMessage>> by_id;
    for (const size_t at : dictionaries_) {
      if (at > batches_[group]) break;
      const IpcMessage message = MessageAt(at);
      std::vector<IpcMessage>& parts = by_id[message.rows_or_id];
      if (message.kind == IpcMessage::kDictionary) parts.clear();
      parts.push_back(message);
    }
    std::vector<IpcMessage> messages;
    for (const auto& [id, parts] : by_id)
      messages.insert(messages.end(), parts.begin(), parts.end());
    std::ranges::sort(messages, {}, [](const IpcMessage& message) {
      return std::pair(message.kind, message.offset);
    });
    messages.push_back(MessageAt(batches_[group]));
    return messages;
  }

  const std::vector<uint64_t> index_;
  const bool has_footer_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<LeafPath> paths_;
  // Where their messages are in the index.
  std::vector<size_t> batches_;
  std::vector<size_t> dictionaries_;
};

}  // namespace

TablePtr OpenIpcTable(TableInput& input, std::vector<uint64_t> index) {
  return std::make_unique<IpcTable>(input, std::move(index));
}

}  // namespace isofeed::internal
