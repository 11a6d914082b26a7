#include "src/formats/arrays/npz.h"

#include <zlib.h>

#include <algorithm>
#include <map>

#include "absl/strings/str_join.h"
#include "src/base/status.h"
#include "src/formats/arrays/npy.h"
#include "src/formats/arrays/zip.h"
#include "src/store/bytes.h"
#include "src/store/decompress.h"

namespace isofeed::internal {

namespace {

struct NpzArray {
  std::string key;
  NpyArray array;
};

absl::StatusOr<FilePtr> InflateNpzMember(const File& zip,
                                         const ZipMember& member,
                                         uint64_t offset,
                                         OpenContext& context) {
  return context.store->Copy(
      zip, absl::StrCat("member-", offset), [&](const ByteSink& sink) {
        uint64_t bytes = 0;
        uLong crc = 0;
        const auto damaged = [&] {
          return Damaged(zip.name(), ": its member ", QuoteBytes(member.name),
                         " does not have the size and checksum that it claims; "
                         "copy or save it again");
        };
        ISOFEED_RETURN_IF_ERROR(Decompress(
            zip, {offset, member.stored_bytes, Compression::kDeflate},
            context.options.io.max_decompressed_bytes, context.progress(),
            [&](std::string_view part) {
              bytes += part.size();
              if (!part.empty())
                crc = crc32_z(crc, reinterpret_cast<const Bytef*>(part.data()),
                              part.size());
              return bytes > member.bytes ? damaged() : sink(part);
            }));
        return bytes == member.bytes && crc == member.crc ? absl::OkStatus()
                                                          : damaged();
      });
}

absl::StatusOr<NpyArray> ReadNpzMember(const FilePtr& zip,
                                       const ZipMember& member,
                                       OpenContext& context) {
  constexpr uint16_t kStored = 0;
  constexpr uint16_t kDeflated = 8;
  const std::string name =
      absl::StrCat(zip->name(), ": ", QuoteBytes(member.name));
  if ((member.flags & 1) != 0)
    return Invalid(name, ": is encrypted; save it without a password");
  if (member.method != kStored && member.method != kDeflated)
    return Invalid(name, ": has the unsupported ZIP method ", member.method,
                   "; save it with numpy.savez");
  ISOFEED_ASSIGN_OR_RETURN(const uint64_t offset, ZipDataOffset(*zip, member));
  if (member.method == kStored)
    return ReadNpyArray(zip, offset, member.stored_bytes, name);
  ISOFEED_ASSIGN_OR_RETURN(const FilePtr copy,
                           InflateNpzMember(*zip, member, offset, context));
  return ReadNpyArray(copy, 0, copy->size(), name);
}

// The arrays that the options ask for. The others may be pickles, or be huge.
absl::StatusOr<std::vector<NpzArray>> ReadNpzArrays(const FilePtr& file,
                                                    OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(std::vector<ZipMember> members,
                           ReadZipDirectory(*file));
  std::erase_if(members, [](const ZipMember& member) {
    return !member.name.ends_with(".npy") ||
           member.name.starts_with("__MACOSX/") ||
           member.name.starts_with("._");
  });
  if (members.empty())
    return Invalid(file->name(),
                   ": is a ZIP archive with no .npy members; unpack it");
  // Sorted, so that files which list their arrays in different orders agree.
  std::stable_sort(
      members.begin(), members.end(),
      [](const ZipMember& a, const ZipMember& b) { return a.name < b.name; });
  // Members that overlap could expand a small file without limit.
  uint64_t stored = 0;
  for (const ZipMember& member : members)
    stored = SaturatingSum(stored, member.stored_bytes);
  ISOFEED_RETURN_IF_ERROR(file->CheckHolds(0, stored, "the ZIP directory"));

  std::vector<std::string> keys;
  keys.reserve(members.size());
  for (const ZipMember& member : members)
    keys.push_back(member.name.substr(0, member.name.size() - 4));
  const std::vector<FileFeature>& wanted = context.options.features;
  std::vector<bool> chosen(keys.size(), wanted.empty());
  for (const FileFeature& feature : wanted) {
    // A field of a structured array is KEY.FIELD.
    auto key = std::find(keys.begin(), keys.end(), KeyOf(feature));
    if (key == keys.end()) {
      key =
          std::find_if(keys.begin(), keys.end(), [&](const std::string& array) {
            return KeyOf(feature).starts_with(array + ".");
          });
    }
    if (key == keys.end()) {
      return Invalid(file->name(), ": has no array \"", KeyOf(feature),
                     "\"; name one of {", absl::StrJoin(keys, ", "), "}");
    }
    chosen[key - keys.begin()] = true;
  }

  std::vector<NpzArray> arrays;
  for (size_t i = 0; i < members.size(); ++i) {
    if (!chosen[i]) continue;
    ISOFEED_ASSIGN_OR_RETURN(NpyArray array,
                             ReadNpzMember(file, members[i], context));
    for (ArrayColumn& column : array.columns) {
      std::string& name = column.feature.name;
      name = name.empty() ? keys[i] : absl::StrCat(keys[i], ".", name);
    }
    arrays.push_back({keys[i], std::move(array)});
  }
  return arrays;
}

absl::StatusOr<RecordFilePtr> OpenNpz(const FilePtr& file,
                                      OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(const std::vector<NpzArray> arrays,
                           ReadNpzArrays(file, context));
  const uint64_t records = arrays[0].array.records;
  std::vector<ArrayColumn> columns;
  for (const auto& [key, array] : arrays) {
    if (array.records != records) {
      return Invalid(file->name(), ": its arrays differ in their rows: {",
                     absl::StrJoin(arrays, ", ",
                                   [](std::string* out, const NpzArray& each) {
                                     absl::StrAppend(out, each.key, ": ",
                                                     each.array.records);
                                   }),
                     "}; choose arrays that agree in `features`");
    }
    columns.insert(columns.end(), array.columns.begin(), array.columns.end());
  }
  auto selected = SelectColumns(std::move(columns), context.options.features);
  if (!selected.ok()) return At(selected.status(), file->name());
  return MakeArrayRecordFile(file->name(), records, *std::move(selected));
}

// Chooses the largest set of arrays that agree on their rows, if that is not
// all of them. Each of the others gets a note.
absl::Status ChooseNpzArrays(const FilePtr& file, OpenContext& context) {
  std::vector<FileFeature>& features = context.options.features;
  if (!features.empty()) return absl::OkStatus();
  ISOFEED_ASSIGN_OR_RETURN(const std::vector<NpzArray> arrays,
                           ReadNpzArrays(file, context));
  std::map<uint64_t, size_t> arrays_with_rows;
  for (const NpzArray& each : arrays) ++arrays_with_rows[each.array.records];
  if (arrays_with_rows.size() == 1) return absl::OkStatus();
  const uint64_t rows =
      std::max_element(
          arrays_with_rows.rbegin(), arrays_with_rows.rend(),
          [](const auto& a, const auto& b) { return a.second < b.second; })
          ->first;
  for (const NpzArray& each : arrays) {
    for (const ArrayColumn& column : each.array.columns) {
      if (each.array.records == rows) {
        features.push_back({.name = column.feature.name});
      } else {
        context.found.notes.push_back(
            absl::StrCat("left out ", ToString({column.feature}),
                         ", which has ", each.array.records, " rows"));
      }
    }
  }
  context.found.options.features = features;
  return absl::OkStatus();
}

}  // namespace

Format NpzFormat() {
  return {.id = FileFormat::kNpz,
          .name = "npz",
          .options = kTakesFeatures | kTakesKey,
          .sniff =
              [](std::string_view head, std::string_view /*name*/) {
                return head.starts_with("PK\3\4") || head.starts_with("PK\5\6");
              },
          .open = OpenNpz,
          .choose_options = ChooseNpzArrays};
}

}  // namespace isofeed::internal
