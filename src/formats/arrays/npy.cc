#include "src/formats/arrays/npy.h"

#include <utility>

#include "src/base/status.h"
#include "src/formats/arrays/npy_header.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

std::string Latin1ToUtf8(std::string_view latin1) {
  std::string utf8;
  for (const char c : latin1) {
    const auto code = static_cast<uint8_t>(c);
    if (code >= 0x80) utf8 += static_cast<char>(0xC0 | code >> 6);
    utf8 += static_cast<char>(code >= 0x80 ? code & 0xBF : code);
  }
  return utf8;
}

NpyArray LayOutNpy(const NpyHeader& header, const FilePtr& file,
                   uint64_t offset) {
  std::vector<int64_t> shape = header.shape;
  if (shape.empty()) shape = {1};
  std::vector<ArrayColumn::Axis> axes(shape.size());
  uint64_t stride = header.element_bytes;
  for (size_t i = 0; i < shape.size(); ++i) {
    const size_t axis = header.fortran_order ? i : shape.size() - 1 - i;
    axes[axis] = {static_cast<uint64_t>(shape[axis]), stride};
    stride = SaturatingProduct(stride, shape[axis]);
  }
  NpyArray array = {axes[0].extent, {}};
  for (const NpyField& field : header.fields) {
    Feature feature = {
        field.name, field.dtype, {shape.begin() + 1, shape.end()}};
    feature.shape.insert(feature.shape.end(), field.shape.begin(),
                         field.shape.end());
    array.columns.push_back({.feature = std::move(feature),
                             .file = file,
                             .offset = offset + field.offset,
                             .stride = axes[0].stride,
                             .axes = {axes.begin() + 1, axes.end()},
                             .run_bytes = field.bytes,
                             .big_endian = field.big_endian});
  }
  return array;
}

}  // namespace

absl::StatusOr<NpyArray> ReadNpyArray(const FilePtr& file, uint64_t offset,
                                      uint64_t size, const std::string& name) {
  constexpr uint64_t kMaxHeaderBytes = 1 << 20;
  ISOFEED_ASSIGN_OR_RETURN(const std::string start,
                           file->Read(offset, 12, "the .npy header"));
  if (!start.starts_with(kNpyMagic))
    return Invalid(name, ": is not a .npy file; check `paths` and `format`");
  const int version = static_cast<uint8_t>(start[6]);
  if (version < 1 || version > 3) {
    return Invalid(name, ": has .npy version ", version,
                   "; save it as version 1, 2 or 3");
  }
  const uint64_t text_start = version == 1 ? 10 : 12;
  const uint64_t text_bytes = version == 1
                                  ? LoadLittle<uint16_t>(start.data(), 8)
                                  : LoadLittle<uint32_t>(start.data(), 8);
  const uint64_t data_start = text_start + text_bytes;
  if (data_start > size || text_bytes > kMaxHeaderBytes) {
    return Damaged(name, ": is truncated or damaged: its header claims ",
                   text_bytes, " of its ", size,
                   " bytes, and the limit is 1 MiB; copy or save it again");
  }
  ISOFEED_ASSIGN_OR_RETURN(
      const std::string text,
      file->Read(offset + text_start, text_bytes, "the .npy header"));
  const absl::StatusOr<NpyHeader> header =
      ParseNpyHeader(version == 3 ? text : Latin1ToUtf8(text));
  if (!header.ok()) return At(header.status(), name);

  uint64_t data_bytes = header->element_bytes;
  for (const int64_t extent : header->shape)
    data_bytes = SaturatingProduct(data_bytes, extent);
  ISOFEED_RETURN_IF_ERROR(
      file->CheckHolds(offset + data_start, data_bytes, "the array"));
  // Extra bytes are usually further arrays, which would be dropped unnoticed.
  if (data_bytes != size - data_start) {
    return Damaged(name, ": its header describes ", data_bytes,
                   " bytes of data, but ", size - data_start,
                   " follow; save one array to each file");
  }
  return LayOutNpy(*header, file, offset + data_start);
}

namespace {

absl::StatusOr<RecordFilePtr> OpenNpy(const FilePtr& file,
                                      OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(NpyArray array,
                           ReadNpyArray(file, 0, file->size(), file->name()));
  std::string& first_name = array.columns[0].feature.name;
  if (first_name.empty()) {
    first_name = context.feature_name();
  } else if (!context.options.feature.empty()) {
    return Invalid(file->name(),
                   ": holds a structured array, so `feature` does not apply; "
                   "choose and name its fields in `features`");
  }
  auto columns =
      SelectColumns(std::move(array.columns), context.options.features);
  if (!columns.ok()) return At(columns.status(), file->name());
  return MakeArrayRecordFile(file->name(), array.records, *std::move(columns));
}

}  // namespace

Format NpyFormat() {
  return {.id = FileFormat::kNpy,
          .name = "npy",
          .options = kTakesFeature | kTakesFeatures | kTakesKey,
          .sniff =
              [](std::string_view head, std::string_view /*name*/) {
                return head.starts_with(kNpyMagic);
              },
          .open = OpenNpy};
}

}  // namespace isofeed::internal
