#include <memory>
#include <utility>
#include <vector>

#include "arrow/chunked_array.h"
#include "arrow/table.h"
#include "parquet/arrow/reader.h"
#include "parquet/arrow/schema.h"
#include "parquet/file_reader.h"
#include "parquet/metadata.h"
#include "parquet/statistics.h"
#include "src/formats/tables/arrow_module/flatten.h"
#include "src/formats/tables/arrow_module/readers.h"

namespace isofeed::internal {

namespace {

class ParquetTable final : public Table {
 public:
  explicit ParquetTable(TableInput& input) : pool_(input.memory_limit()) {
    const auto reader = NewReader(input, pool_);
    metadata_ = reader->parquet_reader()->metadata();
    std::shared_ptr<arrow::Schema> schema;
    Check(reader->GetSchema(&schema));
    ListLeaves(*schema, columns_, paths_);
    Require(std::ssize(columns_) == metadata_->num_columns(),
            "its schema has an empty group");
    std::vector<bool> has_nulls(columns_.size());
    for (int g = 0; g < metadata_->num_row_groups(); ++g) {
      const auto group = metadata_->RowGroup(g);
      Require(group->num_rows() >= 0 &&
                  group->num_columns() == metadata_->num_columns(),
              "a row group does not match the schema");
      group_rows_.push_back(group->num_rows());
      for (int c = 0; c < group->num_columns(); ++c) {
        const auto chunk = group->ColumnChunk(c);
        // Each row has an entry in each column, be it a null.
        Require(chunk->num_values() >= group->num_rows(),
                "a row group claims more rows than its columns have");
        ranges_.push_back(RangeOfChunk(*chunk));
        if (!has_nulls[c] && columns_[c].may_have_nulls)
          has_nulls[c] = MayHaveNulls(*chunk);
      }
    }
    for (size_t c = 0; c < columns_.size(); ++c)
      columns_[c].may_have_nulls = has_nulls[c];
  }

  uint64_t memory_bytes() const override {
    constexpr uint64_t kChunkMetadataBytes = 1024;
    return metadata_->size() +
           kChunkMetadataBytes * (ranges_.size() + columns_.size());
  }

  Range RangeOf(size_t group, size_t column) const override {
    return ranges_[group * columns_.size() + column];
  }

  DecodedGroup Decode(
      TableInput& input, size_t group,
      const std::vector<ColumnRequest>& requests) const override {
    const auto memory = std::make_shared<GroupMemory>(input.memory_limit());
    DecodedGroup decoded;
    for (const auto reader = NewReader(input, memory->pool);
         const ColumnRequest& request : requests) {
      const auto table = ValueOf(reader->ReadRowGroup(
          static_cast<int>(group), {static_cast<int>(request.column)}));
      Require(table->num_columns() == 1, "a column does not match the schema");
      std::vector<Cells>& runs = decoded.columns.emplace_back();
      for (const auto& chunk : table->column(0)->chunks())
        runs.push_back(
            Flatten(chunk, paths_[request.column], request, *memory));
    }
    decoded.owned_bytes = memory->pool.bytes_allocated();
    decoded.owner = memory;
    return decoded;
  }

 private:
  static Range RangeOfChunk(const parquet::ColumnChunkMetaData& chunk) {
    int64_t start = chunk.data_page_offset();
    if (chunk.has_dictionary_page() && chunk.dictionary_page_offset() > 0 &&
        chunk.dictionary_page_offset() < start)
      start = chunk.dictionary_page_offset();
    return {static_cast<uint64_t>(start),
            static_cast<uint64_t>(chunk.total_compressed_size())};
  }

  static bool MayHaveNulls(const parquet::ColumnChunkMetaData& chunk) {
    const auto statistics = chunk.encoded_statistics();
    return statistics == nullptr || !statistics->has_null_count ||
           statistics->null_count > 0;
  }

  // It uses none of Arrow's threads, which would not survive a fork.
  std::unique_ptr<parquet::arrow::FileReader> NewReader(
      TableInput& input, LimitedPool& pool) const {
    parquet::ReaderProperties properties(&pool);
    properties.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties arrow_properties(/*use_threads=*/false);
    arrow_properties.set_pre_buffer(false);
    // With these, a row group's column may hold more than 2 GiB.
    arrow_properties.set_binary_type(arrow::Type::LARGE_BINARY);
    arrow_properties.set_list_type(arrow::Type::LARGE_LIST);
    return ValueOf(parquet::arrow::FileReader::Make(
        &pool,
        parquet::ParquetFileReader::Open(ArrowFileOf(input, pool), properties,
                                         metadata_),
        arrow_properties));
  }

  // The metadata refers to it.
  LimitedPool pool_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::vector<LeafPath> paths_;
  std::vector<Range> ranges_;
};

}  // namespace

TablePtr OpenParquetTable(TableInput& input) {
  return std::make_unique<ParquetTable>(input);
}

}  // namespace isofeed::internal
