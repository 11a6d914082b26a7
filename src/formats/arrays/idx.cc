#include "src/formats/arrays/idx.h"

#include <optional>
#include <utility>

#include "src/base/status.h"
#include "src/formats/arrays/array_record_file.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

std::optional<DType> IdxType(std::string_view head) {
  if (head.size() < 4 || head[0] != 0 || head[1] != 0 || head[3] == 0)
    return std::nullopt;
  switch (head[2]) {
    case 0x08:
      return DType::kUint8;
    case 0x09:
      return DType::kInt8;
    case 0x0B:
      return DType::kInt16;
    case 0x0C:
      return DType::kInt32;
    case 0x0D:
      return DType::kFloat32;
    case 0x0E:
      return DType::kFloat64;
    default:
      return std::nullopt;
  }
}

bool LooksLikeIdx(std::string_view head, std::string_view /*name*/) {
  return IdxType(head).has_value();
}

absl::StatusOr<RecordFilePtr> OpenIdx(const FilePtr& file,
                                      OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(const std::string magic,
                           file->Read(0, 4, "the IDX header"));
  const std::optional<DType> dtype = IdxType(magic);
  if (!dtype.has_value())
    return Invalid(file->name(),
                   ": is not an IDX file; check `paths` and `format`");
  const size_t rank = static_cast<uint8_t>(magic[3]);
  ISOFEED_ASSIGN_OR_RETURN(const std::string extents,
                           file->Read(4, 4 * rank, "the IDX header"));
  const auto extent = [&](size_t i) {
    return __builtin_bswap32(LoadLittle<uint32_t>(extents.data(), 4 * i));
  };

  ArrayColumn column = {.feature = {context.feature_name(), *dtype},
                        .file = file,
                        .offset = 4 + 4 * rank,
                        .big_endian = true};
  for (size_t i = 1; i < rank; ++i) column.feature.shape.push_back(extent(i));
  column.stride = column.run_bytes = CellBytesOf(column.feature);
  const uint64_t bytes = SaturatingProduct(extent(0), column.stride);
  ISOFEED_RETURN_IF_ERROR(file->CheckHolds(column.offset, bytes, "the array"));
  if (column.offset + bytes != file->size()) {
    return Damaged(file->name(), ": its IDX header describes ", bytes,
                   " bytes of data, but ", file->size() - column.offset,
                   " follow; copy or write it again");
  }
  auto columns = SelectColumns({column}, context.options.features);
  if (!columns.ok()) return At(columns.status(), file->name());
  return MakeArrayRecordFile(file->name(), extent(0), *std::move(columns));
}

}  // namespace

Format IdxFormat() {
  return {.id = FileFormat::kIdx,
          .name = "idx",
          .options = kTakesFeature | kTakesFeatures | kTakesKey,
          .sniff = LooksLikeIdx,
          .open = OpenIdx};
}

}  // namespace isofeed::internal
