#include "src/formats/snapshot/snapshot_layout.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "google/protobuf/util/json_util.h"
#include "src/base/status.h"
#include "src/store/bytes.h"

namespace isofeed::internal {
namespace {

constexpr char kMakePartAgain[] =
    "restore it, or prepare the pipeline that made this snapshot again, which "
    "remakes only that part";

template <typename Message>
uint64_t SealOf(Message& message) {
  message.clear_seal();
  return Stamp().With(message.SerializeAsString()).low;
}

template <typename Message>
absl::Status ReadJson(const std::string& path, Message& message) {
  ISOFEED_ASSIGN_OR_RETURN(const FilePtr file, File::Open(path, path));
  ISOFEED_ASSIGN_OR_RETURN(const std::string text,
                           file->Read(0, file->size(), "its text"));
  google::protobuf::util::JsonParseOptions options;
  // A later version must get as far as saying that it is one.
  options.ignore_unknown_fields = true;
  if (google::protobuf::util::JsonStringToMessage(text, &message, options).ok())
    return absl::OkStatus();
  return Damaged(path, ": is damaged, and not JSON; ", kMakePartAgain);
}

template <typename Message>
absl::Status CheckSeal(const std::string& path, Message& message) {
  const uint64_t stored = message.seal();
  if (stored == SealOf(message)) return absl::OkStatus();
  return Damaged(path, ": is damaged or has been edited; ", kMakePartAgain);
}

template <typename Message>
absl::Status WriteJson(const std::string& path, Message& message) {
  message.set_seal(SealOf(message));
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.preserve_proto_field_names = true;
  std::string text;
  if (!google::protobuf::util::MessageToJsonString(message, &text, options)
           .ok())
    return Invalid(path, ": a name in it is not UTF-8; rename the feature");
  return WriteWholeFile(path, text);
}

}  // namespace

SnapshotColumns ColumnsFor(const Schema& schema) {
  constexpr size_t kLongestName = 64;
  SnapshotColumns columns;
  for (const Feature& feature : schema) {
    // The number keeps names apart that differ only in what a file's name
    // cannot hold.
    std::string stem =
        absl::StrCat(columns.size(), "-", feature.name.substr(0, kLongestName));
    std::replace_if(
        stem.begin(), stem.end(),
        [](unsigned char c) { return !absl::ascii_isalnum(c) && c != '-'; },
        '_');
    proto::SnapshotManifest::Column& column = *columns.Add();
    column.mutable_feature()->set_name(feature.name);
    column.mutable_feature()->set_dtype(
        static_cast<proto::DType>(feature.dtype));
    column.mutable_feature()->mutable_shape()->Assign(feature.shape.begin(),
                                                      feature.shape.end());
    column.set_values(stem + ".npy");
    if (feature.is_variable()) column.set_offsets(stem + ".offsets.npy");
  }
  return columns;
}

Schema SchemaOf(const SnapshotColumns& columns) {
  Schema schema;
  for (const auto& column : columns) {
    const proto::Feature& feature = column.feature();
    schema.push_back({feature.name(),
                      static_cast<DType>(feature.dtype()),
                      {feature.shape().begin(), feature.shape().end()}});
  }
  return schema;
}

std::string ArrayHeader(DType dtype, uint64_t rows,
                        absl::Span<const int64_t> row_shape) {
  // NumPy has no bfloat16, so it sees the bits as unsigned integers.
  const std::string name = ToString(dtype);
  const char* kind = dtype == DType::kBool       ? "b"
                     : name.starts_with("int")   ? "i"
                     : name.starts_with("float") ? "f"
                                                 : "u";
  const uint16_t text_bytes = kArrayHeaderBytes - 10;
  std::string header("\x93NUMPY\x01\x00", 8);
  header += BytesOf(text_bytes);
  absl::StrAppend(&header, "{'descr': '", SizeOf(dtype) == 1 ? "|" : "<", kind,
                  SizeOf(dtype), "', 'fortran_order': False, 'shape': (", rows,
                  ",", absl::StrJoin(row_shape, ","), ")}");
  header.resize(kArrayHeaderBytes - 1, ' ');
  return header + "\n";
}

std::string FolderOfPart(const std::string& snapshot,
                         const proto::SnapshotPart& part) {
  return JoinPath(snapshot, absl::StrCat("parts/", part.folder()));
}

absl::StatusOr<proto::SnapshotManifest> ReadManifest(
    const std::string& snapshot) {
  const std::string path = JoinPath(snapshot, kSnapshotManifest);
  proto::SnapshotManifest manifest;
  ISOFEED_RETURN_IF_ERROR(ReadJson(path, manifest));
  if (manifest.version() > kSnapshotVersion)
    return Refused(path, ": has version ", manifest.version(),
                   ", but this isofeed knows only up to ", kSnapshotVersion,
                   "; upgrade it");
  ISOFEED_RETURN_IF_ERROR(CheckSeal(path, manifest));
  return manifest;
}

absl::StatusOr<proto::SnapshotPart> ReadPartNote(
    const std::string& part_folder) {
  const std::string path = JoinPath(part_folder, kPartNote);
  proto::SnapshotPart part;
  ISOFEED_RETURN_IF_ERROR(ReadJson(path, part));
  ISOFEED_RETURN_IF_ERROR(CheckSeal(path, part));
  return part;
}

absl::Status WriteManifest(const std::string& snapshot,
                           proto::SnapshotManifest manifest) {
  return WriteJson(JoinPath(snapshot, kSnapshotManifest), manifest);
}

absl::Status WritePartNote(const std::string& part_folder,
                           proto::SnapshotPart part) {
  return WriteJson(JoinPath(part_folder, kPartNote), part);
}

absl::Status WriteWholeFile(const std::string& path, std::string_view bytes) {
  ISOFEED_ASSIGN_OR_RETURN(const auto file, FileSystemOf(path).Replace(path));
  ISOFEED_RETURN_IF_ERROR(file->Append(bytes));
  return file->Commit();
}

absl::StatusOr<std::vector<FileVersion>> FindPartFiles(
    const std::string& snapshot, const SnapshotColumns& columns,
    const proto::SnapshotPart& part) {
  const std::string folder = FolderOfPart(snapshot, part);
  if (part.value_bytes_size() != columns.size())
    return Refused(folder, ": does not hold the snapshot's features; ",
                   kMakePartAgain);
  std::vector<FileVersion> versions;
  uint64_t sums = 1;
  const auto add = [&](const std::string& name, uint64_t payload_bytes) {
    const std::string path = JoinPath(folder, name);
    const uint64_t size = kArrayHeaderBytes + payload_bytes;
    const absl::StatusOr<FileStatus> status = FileSystemOf(path).Stat(path);
    if (absl::IsNotFound(status.status()))
      return Refused(path, ": this part of the snapshot is missing; ",
                     kMakePartAgain);
    ISOFEED_RETURN_IF_ERROR(status.status());
    if (status->size != size)
      return Refused(path, ": this part of the snapshot is damaged: it has ",
                     status->size, " bytes, not ", size, "; ", kMakePartAgain);
    versions.push_back({path, path, *status});
    sums += SumBlocksIn(size);
    return absl::OkStatus();
  };
  for (int i = 0; i < columns.size(); ++i) {
    ISOFEED_RETURN_IF_ERROR(add(columns[i].values(), part.value_bytes(i)));
    if (!columns[i].offsets().empty())
      ISOFEED_RETURN_IF_ERROR(
          add(columns[i].offsets(), 8 * (part.records() + 1)));
  }
  ISOFEED_RETURN_IF_ERROR(add(kPartSums, 8 * sums));
  return versions;
}

absl::StatusOr<std::vector<FilePtr>> OpenPartFiles(
    const std::vector<FileVersion>& versions, const proto::SnapshotPart& part) {
  ISOFEED_ASSIGN_OR_RETURN(const FilePtr sums, File::Open(versions.back()));
  uint64_t checksum = 0;
  ISOFEED_RETURN_IF_ERROR(sums->ReadAt(kArrayHeaderBytes, 8, &checksum));
  if (checksum != part.checksum())
    return Refused(sums->name(), ": is damaged, or belongs to another part; ",
                   kMakePartAgain);
  std::vector<FilePtr> files;
  uint64_t offset = kArrayHeaderBytes + 8;
  for (const FileVersion& version :
       absl::MakeSpan(versions).first(versions.size() - 1)) {
    ISOFEED_ASSIGN_OR_RETURN(FilePtr file, File::Open(version));
    file->CheckWith(
        {sums->raw(), offset, [name = version.name](uint64_t at) {
           return Refused(
               name,
               ": this part of the snapshot is damaged: the bytes at offset ",
               at, " fail their checksum; ", kMakePartAgain);
         }});
    offset += 8 * SumBlocksIn(file->size());
    files.push_back(std::move(file));
  }
  return files;
}

}  // namespace isofeed::internal
