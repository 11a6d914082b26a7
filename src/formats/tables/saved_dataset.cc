#include "src/formats/tables/saved_dataset.h"

#include <simdjson.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "src/base/status.h"
#include "src/store/bytes.h"
#include "src/store/file.h"

namespace isofeed::internal {

namespace {

// With its last slash.
std::string FolderPartOf(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

bool HasFileName(const FoundPath& file, std::string_view name) {
  return std::string_view(file.path).substr(file.path.rfind('/') + 1) == name;
}

absl::StatusOr<std::vector<std::string>> ListedDataFiles(
    const FoundPath& state) {
  constexpr uint64_t kLargestState = 64 << 20;
  const absl::Status bad =
      Invalid(state.name,
              ": does not list `_data_files` as save_to_disk does; save the "
              "data set again, or "
              "name its Arrow files with a glob");
  ISOFEED_ASSIGN_OR_RETURN(const FilePtr file,
                           File::Open(state.path, state.name));
  if (file->size() > kLargestState) return bad;
  ISOFEED_ASSIGN_OR_RETURN(const std::string json,
                           file->Read(0, file->size(), "the list"));
  simdjson::dom::parser parser;
  simdjson::dom::array entries;
  if (parser.parse(json)["_data_files"].get(entries) != simdjson::SUCCESS)
    return bad;
  std::vector<std::string> names;
  for (const simdjson::dom::element entry : entries) {
    std::string_view name;
    if (entry["filename"].get(name) != simdjson::SUCCESS) return bad;
    names.emplace_back(name);
  }
  if (names.empty())
    return Invalid(state.name,
                   ": lists no data files, so the data set is empty");
  return names;
}

// To join a training split with a test split is never what was meant.
absl::Status CheckNoDatasetDict(const std::vector<FoundPath>& files,
                                const std::vector<const FoundPath*>& states) {
  for (const FoundPath& file : files) {
    if (!HasFileName(file, "dataset_dict.json")) continue;
    std::vector<std::string> splits;
    for (const FoundPath* state : states) {
      const std::string folder = FolderPartOf(state->name);
      if (state->path.starts_with(FolderPartOf(file.path)))
        splits.push_back(
            absl::StrCat("\"", folder.substr(0, folder.size() - 1), "\""));
    }
    return Invalid(FolderPartOf(file.name),
                   ": is a Hugging Face DatasetDict, which holds a data set "
                   "for each split; give the "
                   "folder of one: ",
                   absl::StrJoin(splits, ", "));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<bool> ChooseSavedDatasetFiles(FoundPaths& found, OpenContext&) {
  std::set<std::string> arrow_folders;
  std::set<std::string> described_folders;
  for (const FoundPath& file : found.files) {
    if (file.path.ends_with(".arrow"))
      arrow_folders.insert(FolderPartOf(file.path));
    if (HasFileName(file, "dataset_info.json"))
      described_folders.insert(FolderPartOf(file.path));
  }
  if (arrow_folders.empty() && described_folders.empty()) return false;
  std::vector<const FoundPath*> states;
  std::set<std::string> saved_folders;
  for (const FoundPath& file : found.files) {
    const std::string folder = FolderPartOf(file.path);
    if (HasFileName(file, "state.json") &&
        (arrow_folders.contains(folder) ||
         described_folders.contains(folder))) {
      states.push_back(&file);
      saved_folders.insert(folder);
    }
  }
  if (states.empty()) return false;
  ISOFEED_RETURN_IF_ERROR(CheckNoDatasetDict(found.files, states));

  std::map<std::string_view, const FoundPath*> by_path;
  for (const FoundPath& file : found.files) by_path[file.path] = &file;
  // The other files of such a folder are its metadata, and what `map` has
  // cached.
  std::vector<FoundPath> chosen;
  for (const FoundPath& file : found.files) {
    if (!saved_folders.contains(FolderPartOf(file.path))) {
      chosen.push_back(file);
    } else if (HasFileName(file, "state.json")) {
      ISOFEED_ASSIGN_OR_RETURN(const std::vector<std::string> names,
                               ListedDataFiles(file));
      for (const std::string& name : names) {
        const auto data = by_path.find(FolderPartOf(file.path) + name);
        if (data == by_path.end()) {
          return Invalid(
              file.name, ": lists ", QuoteBytes(name),
              ", which is not in its folder; copy the whole folder again");
        }
        chosen.push_back(*data->second);
      }
    }
  }
  found.files = std::move(chosen);
  return true;
}

}  // namespace isofeed::internal
