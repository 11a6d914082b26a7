// Writes documents as tables. It is a module, because a test program that
// linked Arrow would not load it as the programs of users do.

#include <memory>
#include <stdexcept>
#include <utility>

#include "arrow/api.h"
#include "arrow/io/file.h"
#include "arrow/ipc/writer.h"
#include "parquet/arrow/writer.h"
#include "tests/tables/writer.h"

namespace isofeed {
namespace {

arrow::Result<std::shared_ptr<arrow::Table>> TableOf(
    const TableToWrite& wanted) {
  arrow::Int64Builder values;
  const auto tokens = std::make_shared<arrow::Int32Builder>();
  arrow::ListBuilder lists(arrow::default_memory_pool(), tokens);
  for (size_t i = 0; i < wanted.tokens.size(); ++i) {
    ARROW_RETURN_NOT_OK(values.Append(wanted.first_value + i));
    ARROW_RETURN_NOT_OK(lists.Append());
    ARROW_RETURN_NOT_OK(tokens->AppendValues(wanted.tokens[i]));
  }
  arrow::ArrayVector arrays = {values.Finish().ValueOrDie(),
                               lists.Finish().ValueOrDie()};
  arrow::FieldVector fields = {
      arrow::field("value", arrays[0]->type(), wanted.reversed),
      arrow::field("tokens", arrays[1]->type())};
  if (wanted.reversed) {
    std::swap(arrays[0], arrays[1]);
    std::swap(fields[0], fields[1]);
  }
  return arrow::Table::Make(arrow::schema(fields), arrays);
}

arrow::Status Write(const TableToWrite& wanted) {
  ARROW_ASSIGN_OR_RAISE(const auto table, TableOf(wanted));
  ARROW_ASSIGN_OR_RAISE(const auto file,
                        arrow::io::FileOutputStream::Open(wanted.path));
  const auto codec = wanted.compressed ? arrow::Compression::ZSTD
                                       : arrow::Compression::UNCOMPRESSED;
  if (wanted.layout == TableToWrite::kParquet) {
    ARROW_RETURN_NOT_OK(parquet::arrow::WriteTable(
        *table, arrow::default_memory_pool(), file, wanted.group_rows,
        parquet::WriterProperties::Builder()
            .compression(codec)
            ->enable_page_checksum()
            ->build()));
    return file->Close();
  }
  arrow::ipc::IpcWriteOptions options;
  options.use_threads = false;
  ARROW_ASSIGN_OR_RAISE(options.codec, arrow::util::Codec::Create(codec));
  ARROW_ASSIGN_OR_RAISE(
      const auto writer,
      wanted.layout == TableToWrite::kArrowFile
          ? arrow::ipc::MakeFileWriter(file, table->schema(), options)
          : arrow::ipc::MakeStreamWriter(file, table->schema(), options));
  ARROW_RETURN_NOT_OK(writer->WriteTable(*table, wanted.group_rows));
  ARROW_RETURN_NOT_OK(writer->Close());
  return file->Close();
}

}  // namespace

extern "C" void isofeed_write_table(const TableToWrite& wanted) {
  if (const arrow::Status status = Write(wanted); !status.ok())
    throw std::runtime_error(status.ToString());
}

}  // namespace isofeed
