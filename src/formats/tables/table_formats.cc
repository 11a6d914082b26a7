#include "src/formats/tables/table_formats.h"

#include "absl/status/statusor.h"

namespace isofeed::internal {

Format ParquetFormat() {
  return {.id = FileFormat::kParquet,
          .name = "parquet",
          .open = [](const FilePtr& file,
                     OpenContext&) -> absl::StatusOr<ShardPtr> {
            return absl::UnimplementedError(file->name() +
                                            ": this format is not read yet");
          }};
}

Format ArrowFormat() {
  return {.id = FileFormat::kArrow,
          .name = "arrow",
          .open = [](const FilePtr& file,
                     OpenContext&) -> absl::StatusOr<ShardPtr> {
            return absl::UnimplementedError(file->name() +
                                            ": this format is not read yet");
          }};
}

Format CsvFormat() {
  return {.id = FileFormat::kCsv,
          .name = "csv",
          .open = [](const FilePtr& file,
                     OpenContext&) -> absl::StatusOr<ShardPtr> {
            return absl::UnimplementedError(file->name() +
                                            ": this format is not read yet");
          }};
}

Format TsvFormat() {
  return {.id = FileFormat::kTsv,
          .name = "tsv",
          .open = [](const FilePtr& file,
                     OpenContext&) -> absl::StatusOr<ShardPtr> {
            return absl::UnimplementedError(file->name() +
                                            ": this format is not read yet");
          }};
}

}  // namespace isofeed::internal
