#include "src/formats/tables/arrow_module/ipc_index.h"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "arrow/extension_type.h"
#include "arrow/ipc/message.h"
#include "arrow/ipc/reader.h"
#include "arrow/type.h"

namespace isofeed::internal {

namespace {

constexpr char kBadMetadata[] = "its metadata is not valid";

// A table of a FlatBuffer. The numbers of its fields are their places in
// Arrow's Message.fbs and File.fbs.
class FlatTable {
 public:
  struct Vector {
    uint64_t start = 0;
    uint64_t count = 0;
  };

  explicit FlatTable(std::string_view bytes)
      : bytes_(bytes), table_(Follow(0)) {}

  template <typename T>
  T At(uint64_t place) const {
    Require(place <= bytes_.size() && sizeof(T) <= bytes_.size() - place,
            kBadMetadata);
    T value;
    std::memcpy(&value, bytes_.data() + place, sizeof(T));
    return value;
  }

  template <typename T>
  T Scalar(int field) const {
    const uint64_t place = PlaceOf(field);
    return place == 0 ? T() : At<T>(place);
  }

  FlatTable Child(int field) const {
    Require(PlaceOf(field) != 0, kBadMetadata);
    FlatTable child = *this;
    child.table_ = Follow(PlaceOf(field));
    return child;
  }

  Vector List(int field) const {
    if (PlaceOf(field) == 0) return {};
    const uint64_t list = Follow(PlaceOf(field));
    return {list + 4, At<uint32_t>(list)};
  }

 private:
  uint64_t Follow(uint64_t place) const { return place + At<uint32_t>(place); }

  // 0 if the field is absent.
  uint64_t PlaceOf(int field) const {
    const uint64_t layout = table_ - At<int32_t>(table_);
    const int entry = 4 + 2 * field;
    const uint64_t offset =
        entry < At<uint16_t>(layout) ? At<uint16_t>(layout + entry) : 0;
    return offset == 0 ? 0 : table_ + offset;
  }

  std::string_view bytes_;
  uint64_t table_;
};

// Tells which of a record batch's buffers belong to each field, by counting
// them off as the format lays them out. Only hints and notes depend on it.
class BufferCounter {
 public:
  BufferCounter(const FlatTable& batch, bool unions_have_validity)
      : batch_(batch), unions_have_validity_(unions_have_validity) {}

  void AppendField(const arrow::DataType& type, uint64_t body,
                   std::vector<uint64_t>& index) {
    begin_ = UINT64_MAX;
    end_ = nulls_ = 0;
    Count(type);
    begin_ = std::min(begin_, end_);
    index.insert(index.end(), {body + begin_, end_ - begin_, nulls_});
  }

 private:
  void Count(const arrow::DataType& type) {
    const arrow::Type::type id = type.id();
    if (id == arrow::Type::EXTENSION)
      return Count(
          *static_cast<const arrow::ExtensionType&>(type).storage_type());
    nulls_ += Word(batch_.List(1), 16, nodes_++, 8);
    uint64_t count = type.layout().buffers.size();
    if (id == arrow::Type::NA || id == arrow::Type::RUN_END_ENCODED ||
        (arrow::is_union(id) && !unions_have_validity_))
      --count;
    if (arrow::is_binary_view_like(id))
      count += Word(batch_.List(4), 8, views_++, 0);
    const FlatTable::Vector buffers = batch_.List(2);
    for (; count > 0 && buffers_ < buffers.count; --count, ++buffers_) {
      const uint64_t offset = Word(buffers, 16, buffers_, 0);
      const uint64_t size = Word(buffers, 16, buffers_, 8);
      if (size == 0) continue;
      begin_ = std::min(begin_, offset);
      end_ = std::max(end_, offset + size);
    }
    for (const auto& field : type.fields()) Count(*field->type());
  }

  uint64_t Word(FlatTable::Vector list, size_t item_bytes, uint64_t item,
                size_t skip) const {
    return item < list.count
               ? batch_.At<uint64_t>(list.start + item * item_bytes + skip)
               : 0;
  }

  const FlatTable& batch_;
  const bool unions_have_validity_;
  uint64_t nodes_ = 0;
  uint64_t buffers_ = 0;
  uint64_t views_ = 0;
  uint64_t begin_ = 0;
  uint64_t end_ = 0;
  uint64_t nulls_ = 0;
};

class IpcIndexer {
 public:
  explicit IpcIndexer(TableInput& input)
      : input_(input),
        pool_(input.memory_limit()),
        file_(ArrowFileOf(input, pool_)),
        schema_(ReadIpcSchema(input, pool_)) {}

  std::vector<uint64_t> Run() && {
    if (IsIpcFile(input_)) {
      AddFromFooter();
      return std::move(index_);
    }
    // Writers may leave out the mark at the end, so a stream that is cut
    // between two messages cannot be told from a whole one.
    uint64_t offset = 0;
    while (offset < input_.size() && AddMessage(offset)) {
    }
    Require(offset == input_.size(),
            "it has bytes after the end of its stream");
    return std::move(index_);
  }

 private:
  std::shared_ptr<arrow::Buffer> ReadBytes(uint64_t offset, uint64_t size) {
    CheckInside(offset, size);
    return ValueOf(file_->ReadAt(offset, size));
  }

  void CheckInside(uint64_t offset, uint64_t size) const {
    Require(offset <= input_.size() && size <= input_.size() - offset,
            "it ends in the middle of a message");
  }

  uint32_t ReadLength(uint64_t offset) {
    return *ReadBytes(offset, 4)->data_as<uint32_t>();
  }

  void AddFromFooter() {
    // The footer's length and "ARROW1" end the file.
    const uint64_t end = input_.size() - 10;
    const uint32_t size = ReadLength(end);
    const auto bytes = ReadBytes(end - size, size);
    const FlatTable footer{std::string_view(*bytes)};
    const FlatTable::Vector batches = footer.List(3);
    for (uint64_t i = 0; i < batches.count; ++i) {
      auto offset = footer.At<uint64_t>(batches.start + 24 * i);
      const size_t start = index_.size();
      Require(AddMessage(offset) && index_.size() > start &&
                  index_[start] == IpcMessage::kBatch,
              "its footer points at something other than a record batch");
    }
  }

  // Moves `offset` past a message, and returns false if that marks the end.
  bool AddMessage(uint64_t& offset) {
    uint32_t size = ReadLength(offset);
    offset += 4;
    // Before Arrow 0.15, no mark came before the length.
    if (size == UINT32_MAX) {
      size = ReadLength(offset);
      offset += 4;
    }
    if (size == 0) return false;
    const auto metadata = ReadBytes(offset, size);
    const auto message = ValueOf(arrow::ipc::Message::Open(metadata, nullptr));
    const uint64_t body = offset + size;
    const uint64_t body_bytes = message->body_length();
    CheckInside(body, body_bytes);
    const FlatTable header = FlatTable(std::string_view(*metadata)).Child(2);
    const auto rows_or_id = header.Scalar<uint64_t>(0);
    if (message->type() == arrow::ipc::MessageType::RECORD_BATCH) {
      pool_.CheckRoom(index_.size(), 8);
      index_.insert(index_.end(),
                    {IpcMessage::kBatch, offset, size, body_bytes, rows_or_id});
      BufferCounter counter(header, message->metadata_version() <
                                        arrow::ipc::MetadataVersion::V5);
      for (const auto& field : schema_->fields())
        counter.AppendField(*field->type(), body, index_);
    } else if (message->type() == arrow::ipc::MessageType::DICTIONARY_BATCH) {
      const uint64_t kind = header.Scalar<uint8_t>(2) != 0
                                ? IpcMessage::kDictionaryDelta
                                : IpcMessage::kDictionary;
      index_.insert(index_.end(), {kind, offset, size, body_bytes, rows_or_id});
    } else {
      Require(
          offset <= 8,
          "it has a second schema, or a message that is not part of a table");
    }
    offset = body + body_bytes;
    return true;
  }

  TableInput& input_;
  LimitedPool pool_;
  const std::shared_ptr<arrow::io::RandomAccessFile> file_;
  const std::shared_ptr<arrow::Schema> schema_;
  std::vector<uint64_t> index_;
};

}  // namespace

arrow::ipc::IpcReadOptions IpcOptions(LimitedPool& pool) {
  arrow::ipc::IpcReadOptions options;
  options.memory_pool = &pool;
  options.use_threads = false;
  return options;
}

bool IsIpcFile(TableInput& input) {
  char magic[6] = {};
  Require(input.size() >= sizeof(magic) && input.Read(0, sizeof(magic), magic),
          "it is too short");
  return std::string_view(magic, sizeof(magic)) == "ARROW1";
}

std::shared_ptr<arrow::Schema> ReadIpcSchema(TableInput& input,
                                             LimitedPool& pool) {
  const auto file = ArrowFileOf(input, pool);
  arrow::ipc::IpcReadOptions options = IpcOptions(pool);
  options.ensure_native_endian = false;
  if (IsIpcFile(input))
    return ValueOf(arrow::ipc::RecordBatchFileReader::Open(file, options))
        ->schema();
  return ValueOf(arrow::ipc::RecordBatchStreamReader::Open(file, options))
      ->schema();
}

std::vector<uint64_t> IndexIpcMessages(TableInput& input) {
  return IpcIndexer(input).Run();
}

}  // namespace isofeed::internal
