#include "src/formats/arrays/fixed_length.h"

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/formats/arrays/array_record_file.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

absl::StatusOr<RecordFilePtr> OpenFixedLength(const FilePtr& file,
                                              OpenContext& context) {
  const uint64_t header = context.options.header_bytes;
  ISOFEED_RETURN_IF_ERROR(file->CheckHolds(0, header, "`header_bytes`"));
  std::vector<ArrayColumn> columns;
  uint64_t record_bytes = 0;
  for (const FileFeature& wanted : context.options.features) {
    const Feature feature = {wanted.name, wanted.dtype.value_or(DType::kUint8),
                             wanted.shape};
    if (!wanted.dtype.has_value() || feature.is_variable())
      return Invalid(
          "feature \"", wanted.name,
          "\" of a fixed-length record needs a dtype and a fixed shape");
    ISOFEED_RETURN_IF_ERROR(ValidateSchema({feature}));
    columns.push_back({.feature = feature,
                       .file = file,
                       .offset = header + record_bytes,
                       .run_bytes = UnitBytes(feature)});
    record_bytes += UnitBytes(feature);
  }
  if (record_bytes == 0)
    return Invalid(
        "FIXED_LENGTH needs the parts of a record; list them in order in "
        "`features`, with dtypes and shapes");
  for (ArrayColumn& column : columns) column.stride = record_bytes;

  const uint64_t bytes = file->size() - header;
  if (bytes % record_bytes != 0) {
    return Damaged(file->name(), ": its ", bytes, " bytes",
                   header > 0 ? " after the header" : "",
                   " are not a whole number of ", record_bytes,
                   "-byte records; it is truncated, or `features` or "
                   "`header_bytes` is wrong");
  }
  return MakeArrayRecordFile(file->name(), bytes / record_bytes,
                             std::move(columns));
}

}  // namespace

Format FixedLengthFormat() {
  return {.id = FileFormat::kFixedLength,
          .name = "fixed_length",
          .options = kTakesFeature | kTakesFeatures | kTakesHeaderBytes,
          .has_header = false,
          .open = OpenFixedLength};
}

}  // namespace isofeed::internal
