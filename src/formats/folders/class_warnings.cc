#include "src/formats/folders/class_warnings.h"

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <map>
#include <set>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/formats/folders/file_run.h"
#include "src/store/bytes.h"

namespace isofeed::internal {
namespace {

using Names = std::vector<std::string>;

// For each folder that holds class folders, their names.
using ClassesByHolder = std::map<std::string, std::set<std::string>>;

ClassesByHolder HoldersOf(absl::Span<const FoundPath> files) {
  const size_t shared = SharedFolder(files).size();
  ClassesByHolder holders;
  std::string_view last;
  for (const FoundPath& file : files) {
    if (std::exchange(last, FolderOf(file.path)) == FolderOf(file.path))
      continue;
    const std::string own = "/" + file.subfolder + "/";
    size_t at = file.path.find(own, shared - 1);
    if (at == std::string::npos) at = file.path.rfind(own);
    if (at != std::string::npos)
      holders[file.path.substr(0, at + 1)].insert(file.subfolder);
  }
  return holders;
}

// Sorted. A folder that cannot be listed gives no cause for a warning.
Names SubfoldersOf(const std::string& folder) {
  Names names;
  for (const FolderEntry& entry :
       FileSystemOf(folder).List(folder).value_or(std::vector<FolderEntry>())) {
    if (entry.is_folder && !entry.name.starts_with('.') &&
        !IsDesktopLitter(entry.name))
      names.push_back(entry.name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string PlainFolder(const std::string& folder) {
  return HasKnownScheme(folder)
             ? folder
             : std::filesystem::path(folder).lexically_normal().string();
}

std::string_view FolderAbove(std::string_view folder) {
  return FolderOf(folder.substr(0, folder.size() - 1));
}

// Those of `others` that `classes` lacks, if one of them would come before a
// class and so change its label.
Names LackingThatShift(const Names& classes, const Names& others) {
  Names lacking;
  std::set_difference(others.begin(), others.end(), classes.begin(),
                      classes.end(), std::back_inserter(lacking));
  if (!lacking.empty() && lacking.front() > classes.back()) lacking.clear();
  return lacking;
}

// The folders beside this one that may hold another split of the same data.
Names LikelySplitsBeside(const std::string& folder) {
  constexpr size_t kMostToList = 16;
  const std::string above(FolderAbove(folder));
  if (above.empty() || above == "/" || above.ends_with("//")) return {};
  Names names = SubfoldersOf(above);
  if (names.size() > kMostToList) {
    std::erase_if(names, [](const std::string& name) {
      const std::string lower = absl::AsciiStrToLower(name);
      return !absl::StrContains(lower, "train") &&
             !absl::StrContains(lower, "val") &&
             !absl::StrContains(lower, "test");
    });
    names.resize(std::min(names.size(), kMostToList));
  }
  for (std::string& name : names) name = absl::StrCat(above, name, "/");
  std::erase(names, folder);
  return names;
}

void WarnOfShiftedLabels(const std::string& holder, const Names& classes) {
  if (const Names lacking = LackingThatShift(classes, SubfoldersOf(holder));
      !lacking.empty())
    return LogWarning(absl::StrCat(
        holder, ": `paths` finds no file in ", QuoteSome(lacking),
        ", so its labels are not those that the whole folder gives; list the "
        "folder of each label in `classes`"));
  for (const std::string& split : LikelySplitsBeside(holder)) {
    const Names others = SubfoldersOf(split);
    const Names lacking = LackingThatShift(classes, others);
    const size_t shared = others.size() - lacking.size();
    if (!lacking.empty() && 2 * shared > classes.size())
      return LogWarning(absl::StrCat(
          holder, ": lacks ", QuoteSome(lacking), ", which ", split,
          " has, so the two give one class different labels; list the folder "
          "of each label in `classes`"));
  }
}

}  // namespace

std::string QuoteSome(const std::vector<std::string>& names) {
  constexpr size_t kShown = 3;
  std::string text;
  for (size_t i = 0; i < std::min(names.size(), kShown); ++i)
    absl::StrAppend(&text, i == 0 ? "" : ", ", QuoteBytes(names[i]));
  if (names.size() > kShown)
    absl::StrAppend(&text, " and ", names.size() - kShown, " more");
  return text;
}

void WarnOfDoubtfulClasses(absl::Span<const FoundPath> files,
                           const std::vector<std::string>& classes) {
  const ClassesByHolder holders = HoldersOf(files);
  if (holders.empty()) return;
  const auto& [first_holder, first_classes] = *holders.begin();
  const std::string top = PlainFolder(std::string(SharedFolder(files)));
  if (std::all_of(files.begin(), files.end(), [&](const FoundPath& file) {
        return file.subfolder == files[0].subfolder;
      })) {
    const std::string name = QuoteBytes(files[0].subfolder);
    return LogWarning(absl::StrCat(
        "all ", files.size(), " files get one label, that of the folder ", name,
        "; give as `paths` the folder that has a subfolder for each class",
        holders.size() > 1 ? absl::StrCat(", such as \"", top, "\"") : "",
        ", or if this is right, list the folder of each label in `classes`"));
  }
  for (const auto& [holder, own] : holders) {
    if (std::none_of(own.begin(), own.end(), [&](const std::string& name) {
          return holders.begin()->second.contains(name);
        }))
      return LogWarning(absl::StrCat(
          "the classes ", QuoteBytes(*first_classes.begin()), " and ",
          QuoteBytes(*own.begin()), " lie in different folders, ", first_holder,
          " and ", holder,
          "; give as `paths` the folder that has a subfolder for each class, "
          "such as \"",
          top,
          "\", or if this is right, list the folder of each label in "
          "`classes`"));
  }
  WarnOfShiftedLabels(PlainFolder(first_holder), classes);
}

absl::Status WarnOfSamplesInClassFolders(absl::Span<const FoundPath> files) {
  struct Kind {
    const char* extension;
    const char* format;
    // A larger file is more likely a record file of many samples.
    uint64_t largest_sample;
  };
  constexpr Kind kKinds[] = {{"npy", "NPY", 64 << 20},
                             {"npz", "NPZ", 64 << 20},
                             {"txt", "LINES", 1 << 20}};
  std::map<std::string, std::vector<const FoundPath*>> by_extension;
  for (const FoundPath& file : files)
    by_extension[ExtensionOf(file.name)].push_back(&file);

  for (const char* extension : {"wav", "flac"}) {
    if (2 * by_extension[extension].size() > files.size())
      return Invalid(by_extension[extension][0]->name,
                     ": is audio; set `format: WHOLE_FILES`, or "
                     "`format: CLASS_FOLDERS` if each folder is a class, and "
                     "add an `audio` stage");
  }
  for (const Kind& kind : kKinds) {
    const std::vector<const FoundPath*>& own = by_extension[kind.extension];
    if (2 * own.size() <= files.size() ||
        std::all_of(own.begin(), own.end(), [&](const FoundPath* file) {
          return FolderOf(file->path) == FolderOf(own[0]->path);
        }))
      continue;
    const auto status = StatusOfFile(own[0]->path, own[0]->name);
    if (!status.ok() || status->size > kind.largest_sample) continue;
    LogWarning(absl::StrCat(
        own[0]->name, ": like the other .", kind.extension,
        " files, it is split into rows, and its folder gives no label; if each "
        "file is one sample, set `format: CLASS_FOLDERS` to get its bytes and "
        "a label, and otherwise set `format: ",
        kind.format, "`"));
  }
  return absl::OkStatus();
}

}  // namespace isofeed::internal
