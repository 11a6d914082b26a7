#include "src/store/cache_version_1.h"

#include <xxhash.h>

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "src/base/status.h"

namespace isofeed::internal {

namespace {

struct Version1Trailer {
  char magic[8] = "isofeed";
  uint64_t version = 1;
  uint64_t source_fingerprint = 0;
  int64_t source_modified_ns = 0;
  int64_t source_changed_ns = 0;
  uint64_t payload_bytes = 0;
};

FilePtr OpenVersion1Entry(const std::string& folder, const File& source,
                          const std::string& kind) {
  std::error_code error;
  const std::string real = std::filesystem::canonical(source.path(), error);
  if (error) return nullptr;
  const XXH128_hash_t hash = XXH3_128bits(real.data(), real.size());
  FilePtr entry =
      File::Open(
          absl::StrCat(folder, "/", Stamp{hash.high64, hash.low64}.ToHex(), ".",
                       kind),
          source.name())
          .value_or(nullptr);
  if (entry == nullptr || entry->size() < sizeof(Version1Trailer))
    return nullptr;
  const Version1Trailer expected = {
      .source_fingerprint = source.Fingerprint().value_or(0),
      .source_modified_ns = source.status().modified_ns,
      .source_changed_ns = source.status().changed_ns,
      .payload_bytes = entry->size() - sizeof(Version1Trailer)};
  if (entry->Read(expected.payload_bytes, sizeof(expected), "the trailer")
          .value_or("") != BytesOf(expected))
    return nullptr;
  entry->KeepPrefix(expected.payload_bytes);
  return entry;
}

}  // namespace

std::optional<IndexWords> ReadVersion1Index(const std::string& folder,
                                            const File& source,
                                            const std::string& kind) {
  const FilePtr entry = OpenVersion1Entry(folder, source, kind);
  if (entry == nullptr) return std::nullopt;
  IndexWords words(entry->size() / 8);
  if (words.empty() || !entry->ReadAt(0, words.size() * 8, words.data()).ok())
    return std::nullopt;
  const uint64_t hash = words.back();
  words.pop_back();
  if (hash != XXH3_64bits(words.data(), words.size() * 8)) return std::nullopt;
  return words;
}

FilePtr OpenVersion1Copy(const std::string& folder, const File& source,
                         const std::string& kind, const DerivedBuilder& build) {
  FilePtr entry = OpenVersion1Entry(folder, source, kind);
  if (entry == nullptr) return nullptr;
  uint64_t offset = 0;
  const absl::Status same = build([&](std::string_view bytes) -> absl::Status {
    ISOFEED_ASSIGN_OR_RETURN(const std::string stored,
                             entry->Read(offset, bytes.size(), "the copy"));
    offset += bytes.size();
    return stored == bytes ? absl::OkStatus() : Damaged("the copy differs");
  });
  return same.ok() && offset == entry->size() ? entry : nullptr;
}

}  // namespace isofeed::internal
