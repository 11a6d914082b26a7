#include "src/formats/mds/mds_index.h"

#include <simdjson.h>

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "src/base/interrupt.h"
#include "src/store/bytes.h"
#include "src/store/decompress.h"

namespace isofeed::internal {

namespace {

using MdsPathSet = std::set<std::string, std::less<>>;

bool IsMdsIndexPath(const FoundPath& file) {
  return BaseName(file.path) == "index.json";
}

bool IsMdsShardPath(const FoundPath& file) {
  const std::string_view name = BaseName(file.path);
  return name.ends_with(".mds") ||
         name.substr(0, name.rfind('.')).ends_with(".mds");
}

// With its last slash, if it has one.
std::string MdsFolderOf(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

// Whether one of `folders` holds `path`, at any depth.
bool IsInMdsFolder(std::string_view path, const MdsPathSet& folders) {
  for (size_t slash = path.find('/'); slash != std::string_view::npos;
       slash = path.find('/', slash + 1)) {
    if (folders.contains(path.substr(0, slash + 1))) return true;
  }
  return false;
}

// Other programs write files called index.json too.
absl::StatusOr<bool> HoldsMdsIndex(const FoundPaths& found) {
  const auto index = std::ranges::find_if(found.files, IsMdsIndexPath);
  if (index == found.files.end()) return false;
  if (std::ranges::any_of(found.files, IsMdsShardPath)) return true;
  ISOFEED_ASSIGN_OR_RETURN(const FilePtr file,
                           File::Open(index->path, index->name));
  ISOFEED_ASSIGN_OR_RETURN(const std::string head, file->Head());
  return absl::StrContains(head, R"("shards")") &&
         absl::StrContains(head, R"("column_encodings")");
}

class MdsShardLister {
 public:
  explicit MdsShardLister(const FoundPaths& found) {
    for (const FoundPath& file : found.files) found_.insert(file.path);
  }

  absl::Status AddShardsOf(const FoundPath& index) {
    constexpr uint64_t kMaxIndexBytes = 256 << 20;
    ISOFEED_ASSIGN_OR_RETURN(const FilePtr file,
                             File::Open(index.path, index.name));
    if (file->size() > kMaxIndexBytes)
      return Refused(
          index.name,
          ": is over the limit of 256 MiB; give a glob of the shards");
    ISOFEED_ASSIGN_OR_RETURN(const std::string json,
                             file->Read(0, file->size(), "the index"));
    simdjson::dom::parser parser;
    simdjson::dom::array entries;
    const simdjson::error_code error =
        parser.parse(json)["shards"].get(entries);
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    if (error != simdjson::SUCCESS) return Malformed(index);
    for (const simdjson::dom::element entry : entries) {
      ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
      ISOFEED_RETURN_IF_ERROR(AddShard(index, entry));
    }
    return absl::OkStatus();
  }

  std::vector<FoundPath> shards;
  // Both the plain and the compressed path of each.
  MdsPathSet listed;

 private:
  static absl::Status Malformed(const FoundPath& index) {
    return Damaged(
        index.name,
        ": is truncated, or is not the index of an MDS folder; copy it "
        "again, or give a glob of the shards");
  }

  absl::StatusOr<bool> Exists(const std::string& path) const {
    if (found_.contains(path)) return true;
    const absl::Status status = FileSystemOf(path).Stat(path).status();
    if (status.ok() || absl::IsNotFound(status)) return status.ok();
    return status;
  }

  absl::Status AddShard(const FoundPath& index, simdjson::dom::element entry) {
    std::string_view format;
    std::string_view plain;
    if (entry["format"].get(format) || entry["raw_data"]["basename"].get(plain))
      return Malformed(index);
    if (format != "mds") {
      return Invalid(index.name, ": lists shards of the format ",
                     QuoteBytes(format),
                     ", not MDS; give a glob of their data files");
    }
    std::vector<std::string> names = {std::string(plain)};
    if (std::string_view packed; !entry["zip_data"]["basename"].get(packed))
      names.emplace_back(packed);
    const std::string folder = MdsFolderOf(index.path);
    for (const std::string& name : names) {
      if (name.empty() || name[0] == '/' ||
          absl::StrContains("/" + name + "/", "/../") ||
          name.find('\0') != std::string::npos) {
        return Invalid(
            index.name, ": lists ", QuoteBytes(name),
            ", which is outside its folder; give the shard's own path");
      }
      listed.insert(folder + name);
    }
    // A folder that streaming has used as its cache holds both.
    for (const std::string& name : names) {
      ISOFEED_ASSIGN_OR_RETURN(const bool exists, Exists(folder + name));
      if (!exists) continue;
      if (name != plain && WithoutCompression(name) == name) {
        return Invalid(
            index.name, ": the shard ", QuoteBytes(name),
            " has a compression other than zstd or gzip; decompress it to ",
            QuoteBytes(plain));
      }
      shards.push_back({folder + name, MdsFolderOf(index.name) + name, ""});
      return absl::OkStatus();
    }
    return absl::NotFoundError(
        absl::StrCat(index.name, ": lists the shard ", QuoteBytes(names.back()),
                     ", which is missing; copy it, or give a glob of the "
                     "shards that there are"));
  }

  MdsPathSet found_;
};

}  // namespace

absl::StatusOr<bool> ChooseMdsShards(FoundPaths& found, OpenContext& context) {
  MdsPathSet folders;
  for (const FoundPath& file : found.files) {
    if (IsMdsIndexPath(file)) folders.insert(MdsFolderOf(file.path));
  }
  if (folders.empty()) return false;
  if (context.options.format != FileFormat::kMds) {
    ISOFEED_ASSIGN_OR_RETURN(const bool is_mds, HoldsMdsIndex(found));
    if (!is_mds) return false;
  }

  MdsShardLister lister(found);
  std::vector<const FoundPath*> others;
  for (const FoundPath& file : found.files) {
    if (IsMdsIndexPath(file)) {
      const std::string_view folder =
          std::string_view{file.path}.substr(0, file.path.rfind('/'));
      if (!IsInMdsFolder(folder, folders))
        ISOFEED_RETURN_IF_ERROR(lister.AddShardsOf(file));
    } else if (const bool indexed = IsInMdsFolder(file.path, folders);
               IsMdsShardPath(file) && !indexed) {
      lister.shards.push_back(file);
    } else if (IsMdsShardPath(file) || !indexed) {
      others.push_back(&file);
    }
  }
  if (lister.shards.empty())
    return Invalid(*folders.begin(),
                   "index.json: lists no shards, so there is no data to read; "
                   "check `paths`");
  std::erase_if(others, [&](const FoundPath* file) {
    return lister.listed.contains(file->path);
  });
  if (!others.empty()) {
    WarnOfSource(context,
                 absl::StrCat("left out ", others.size(),
                              " of the files, such as ", others[0]->name,
                              ", as no index.json lists them; to read shards "
                              "without their index, give a glob"));
  }
  found.files = std::move(lister.shards);
  return true;
}

}  // namespace isofeed::internal
