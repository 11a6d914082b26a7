#include "src/formats/mds/mds_header.h"

#include <simdjson.h>

#include <algorithm>
#include <set>

#include "src/formats/common/record_file.h"
#include "src/store/bytes.h"
#include "src/store/scanner.h"

namespace isofeed::internal {

namespace {

// The writer sorts the keys.
constexpr std::string_view kMdsJsonStart = R"({"column_encodings")";
constexpr uint64_t kMaxMdsJsonBytes = 1 << 20;

uint64_t MdsJsonOffset(std::string_view head) {
  return 8 + uint64_t{4} * LoadLittle<uint32_t>(head.data());
}

bool MdsJsonSizeIsPlausible(std::string_view head) {
  if (head.size() < 8) return false;
  const uint64_t bytes =
      LoadLittle<uint32_t>(head.data(), 4) - MdsJsonOffset(head);
  return bytes > kMdsJsonStart.size() && bytes <= kMaxMdsJsonBytes;
}

bool ParseMdsColumns(const std::string& json, MdsHeader& header) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  simdjson::dom::array names;
  simdjson::dom::array encodings;
  simdjson::dom::array sizes;
  if (parser.parse(json).get(root) || root["column_names"].get(names) ||
      root["column_encodings"].get(encodings) ||
      root["column_sizes"].get(sizes) || encodings.size() != names.size() ||
      sizes.size() != names.size())
    return false;
  std::set<std::string_view> seen;
  auto encoding = encodings.begin();
  auto size = sizes.begin();
  for (const simdjson::dom::element name : names) {
    std::string_view name_text;
    std::string_view encoding_text;
    uint64_t bytes = 0;
    const bool varies = (*size).is_null();
    if (name.get(name_text) || (*encoding).get(encoding_text) ||
        (!varies && ((*size).get(bytes) || bytes > UINT32_MAX)) ||
        encoding_text.find('\n') != std::string_view::npos ||
        !seen.insert(name_text).second)
      return false;
    header.columns.push_back(
        {std::string(name_text), std::string(encoding_text),
         varies ? std::nullopt : std::optional<uint32_t>(bytes)});
    ++encoding;
    ++size;
  }
  return true;
}

}  // namespace

bool LooksLikeMds(std::string_view head) {
  if (!MdsJsonSizeIsPlausible(head)) return false;
  const uint64_t json_at = MdsJsonOffset(head);
  if (json_at + kMdsJsonStart.size() <= head.size())
    return head.substr(json_at).starts_with(kMdsJsonStart);
  // A short file that has no room for the JSON is something else.
  constexpr size_t kFewestBytes = 1024;
  for (size_t at = 8; at + 4 <= std::min<uint64_t>(head.size(), json_at);
       at += 4) {
    if (LoadLittle<uint32_t>(head.data(), at) <=
        LoadLittle<uint32_t>(head.data(), at - 4))
      return false;
  }
  return head.size() >= kFewestBytes;
}

absl::StatusOr<bool> IsMdsShard(const File& file, std::string_view head) {
  if (!LooksLikeMds(head) ||
      MdsJsonOffset(head) + kMdsJsonStart.size() > file.size())
    return false;
  ISOFEED_ASSIGN_OR_RETURN(
      const std::string start,
      file.Read(MdsJsonOffset(head), kMdsJsonStart.size(), "the MDS header"));
  return start == kMdsJsonStart;
}

absl::StatusOr<MdsHeader> ReadMdsHeader(const File& file) {
  const auto not_mds = [&] {
    return Damaged(file.name(),
                   ": does not start as an MDS shard does, with at most 1 MiB "
                   "of JSON that describes its "
                   "columns; check `paths` and `format`, or copy it again");
  };
  ISOFEED_ASSIGN_OR_RETURN(const std::string head,
                           file.Read(0, 8, "the MDS header"));
  if (!MdsJsonSizeIsPlausible(head)) return not_mds();
  const uint64_t json_at = MdsJsonOffset(head);
  // The offset of the end comes just before the JSON.
  ISOFEED_ASSIGN_OR_RETURN(
      const std::string bytes,
      file.Read(json_at - 4, LoadLittle<uint32_t>(head.data(), 4) - json_at + 4,
                "the MDS header"));
  MdsHeader header;
  header.samples = LoadLittle<uint32_t>(head.data());
  if (!ParseMdsColumns(bytes.substr(4), header)) return not_mds();
  if (const auto end = LoadLittle<uint32_t>(bytes.data()); end != file.size()) {
    return Damaged(file.name(), ": is truncated or damaged: its header claims ",
                   end, " bytes, but it has ", file.size(),
                   "; copy or write it again");
  }
  return header;
}

absl::StatusOr<IndexWords> ReadMdsOffsets(const File& file, uint64_t samples) {
  Scanner scanner(file);
  IndexWords offsets;
  for (uint64_t i = 0; i <= samples; ++i) {
    std::string_view bytes;
    ISOFEED_RETURN_IF_ERROR(
        scanner.Peek(4 + 4 * i, 4, "the MDS header", bytes));
    const uint64_t offset = LoadLittle<uint32_t>(bytes.data());
    if (offset > file.size() || (i > 0 && offset <= offsets.back())) {
      return Damaged(file.name(), ": the offset of its sample ", i,
                     " is damaged; copy or write it again");
    }
    if (i > 0)
      ISOFEED_RETURN_IF_ERROR(
          CheckRecordBytes(file.name(), i - 1, offset - offsets.back()));
    offsets.push_back(offset);
  }
  return offsets;
}

}  // namespace isofeed::internal
