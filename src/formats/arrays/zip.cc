#include "src/formats/arrays/zip.h"

#include <algorithm>

#include "src/base/status.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

struct ZipDirectory {
  uint64_t entries;
  uint64_t bytes;
  uint64_t offset;
};

absl::Status DamagedZip(const File& zip, const char* what) {
  return Damaged(zip.name(), ": is truncated or damaged: it has no valid ZIP ",
                 what, "; copy or save it again");
}

absl::StatusOr<ZipDirectory> FindZipDirectory(const File& zip) {
  constexpr size_t kEndBytes = 22;
  constexpr size_t kLocatorBytes = 20;
  const uint64_t tail_bytes =
      std::min<uint64_t>(zip.size(), kLocatorBytes + kEndBytes + UINT16_MAX);
  ISOFEED_ASSIGN_OR_RETURN(
      const std::string tail,
      zip.Read(zip.size() - tail_bytes, tail_bytes, "the ZIP end record"));
  // The record ends the file, after a comment that may hold its mark too.
  size_t at = tail.size();
  do {
    at = at == 0 ? std::string::npos : tail.rfind("PK\5\6", at - 1);
    if (at == std::string::npos) return DamagedZip(zip, "end record");
  } while (at + kEndBytes > tail.size() ||
           at + kEndBytes + LoadLittle<uint16_t>(&tail[at], 20) != tail.size());

  if (at < kLocatorBytes ||
      tail.compare(at - kLocatorBytes, 4, "PK\6\7") != 0) {
    return ZipDirectory{LoadLittle<uint16_t>(&tail[at], 10),
                        LoadLittle<uint32_t>(&tail[at], 12),
                        LoadLittle<uint32_t>(&tail[at], 16)};
  }
  ISOFEED_ASSIGN_OR_RETURN(
      const std::string end,
      zip.Read(LoadLittle<uint64_t>(&tail[at - kLocatorBytes], 8), 56,
               "the ZIP64 end record"));
  if (!end.starts_with("PK\6\6")) return DamagedZip(zip, "64-bit end record");
  return ZipDirectory{LoadLittle<uint64_t>(end.data(), 32),
                      LoadLittle<uint64_t>(end.data(), 40),
                      LoadLittle<uint64_t>(end.data(), 48)};
}

// Replaces the fields that were too large for 32 bits.
bool ApplyZip64(std::string_view extras, ZipMember& member) {
  while (extras.size() >= 4) {
    const auto id = LoadLittle<uint16_t>(extras.data());
    std::string_view body =
        extras.substr(4, LoadLittle<uint16_t>(extras.data(), 2));
    extras.remove_prefix(4 + body.size());
    if (id != 1) continue;
    for (uint64_t* field :
         {&member.bytes, &member.stored_bytes, &member.header_offset}) {
      if (*field != UINT32_MAX) continue;
      if (body.size() < 8) return false;
      *field = LoadLittle<uint64_t>(body.data());
      body.remove_prefix(8);
    }
  }
  return true;
}

}  // namespace

absl::StatusOr<std::vector<ZipMember>> ReadZipDirectory(const File& zip) {
  constexpr size_t kEntryBytes = 46;
  constexpr uint64_t kMaxDirectoryBytes = 16 << 20;
  ISOFEED_ASSIGN_OR_RETURN(const ZipDirectory directory, FindZipDirectory(zip));
  ISOFEED_RETURN_IF_ERROR(
      zip.CheckHolds(directory.offset, directory.bytes, "the ZIP directory"));
  if (directory.bytes > kMaxDirectoryBytes) {
    return Refused(
        zip.name(), ": its ZIP directory of ", directory.bytes,
        " bytes is over the limit of 16 MiB; stack the arrays into a few");
  }
  ISOFEED_ASSIGN_OR_RETURN(
      const std::string bytes,
      zip.Read(directory.offset, directory.bytes, "the ZIP directory"));
  std::vector<ZipMember> members;
  for (std::string_view rest = bytes; !rest.empty();) {
    if (rest.size() < kEntryBytes || !rest.starts_with("PK\1\2"))
      return DamagedZip(zip, "directory");
    const char* entry = rest.data();
    const size_t name_bytes = LoadLittle<uint16_t>(entry, 28);
    const size_t extra_bytes = LoadLittle<uint16_t>(entry, 30);
    const size_t size = kEntryBytes + name_bytes + extra_bytes +
                        LoadLittle<uint16_t>(entry, 32);
    if (size > rest.size()) return DamagedZip(zip, "directory");
    members.push_back(
        {.name = std::string(rest.substr(kEntryBytes, name_bytes)),
         .flags = LoadLittle<uint16_t>(entry, 8),
         .method = LoadLittle<uint16_t>(entry, 10),
         .crc = LoadLittle<uint32_t>(entry, 16),
         .stored_bytes = LoadLittle<uint32_t>(entry, 20),
         .bytes = LoadLittle<uint32_t>(entry, 24),
         .header_offset = LoadLittle<uint32_t>(entry, 42)});
    if (!ApplyZip64(rest.substr(kEntryBytes + name_bytes, extra_bytes),
                    members.back()))
      return DamagedZip(zip, "directory");
    rest.remove_prefix(size);
  }
  if (members.size() != directory.entries) return DamagedZip(zip, "directory");
  return members;
}

absl::StatusOr<uint64_t> ZipDataOffset(const File& zip,
                                       const ZipMember& member) {
  constexpr size_t kHeaderBytes = 30;
  ISOFEED_ASSIGN_OR_RETURN(
      const std::string header,
      zip.Read(member.header_offset, kHeaderBytes, "a ZIP member"));
  if (!header.starts_with("PK\3\4")) return DamagedZip(zip, "member header");
  const uint64_t offset = member.header_offset + kHeaderBytes +
                          LoadLittle<uint16_t>(header.data(), 26) +
                          LoadLittle<uint16_t>(header.data(), 28);
  ISOFEED_RETURN_IF_ERROR(
      zip.CheckHolds(offset, member.stored_bytes, "a ZIP member"));
  return offset;
}

}  // namespace isofeed::internal
