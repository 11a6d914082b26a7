#include "src/store/paths.h"

#include <fnmatch.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string_view>
#include <utility>

#include "absl/strings/str_split.h"
#include "src/base/interrupt.h"
#include "src/base/status.h"
#include "src/store/braces.h"
#include "src/store/bytes.h"
#include "src/store/file.h"
#include "src/store/http/listings.h"

namespace isofeed::internal {

namespace {

bool HasWildcard(const std::string& text) {
  return text.find_first_of("*?[") != std::string::npos;
}

// What `?` and `[a-z]` match would otherwise follow the program's locale.
bool GlobMatches(const std::string& glob, const std::string& name) {
  static const auto plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const auto previous = uselocale(plain);
  const bool matches = fnmatch(glob.c_str(), name.c_str(), FNM_PERIOD) == 0;
  uselocale(previous);
  return matches;
}

class PathFinder {
 public:
  explicit PathFinder(std::string root) : root_(std::move(root)) {}

  // What cannot be reached counts too, so that opening it gives the reason.
  bool Exists(const std::string& name) const {
    return !absl::IsNotFound(Stat(name).status());
  }

  // Matching "s3://bucket/folder/*.tar" asks whether that name and its folder
  // exist, and then lists the folder. If the listing comes first, it answers
  // both questions, and saves four round trips.
  void ListEarly(const std::string& pattern) {
    const size_t slash = pattern.rfind('/');
    const size_t wildcard = pattern.find_first_of("*?[");
    if (wildcard == std::string::npos || slash > wildcard ||
        pattern.find_first_of("{\\") != std::string::npos ||
        pattern.ends_with("**") || !IsRemote(pattern) ||
        !FileSystemOf(JoinPath(root_, pattern)).can_list())
      return;
    const std::string folder = pattern.substr(0, slash);
    const auto entries =
        List(folder, {pattern.substr(slash + 1, wildcard - slash - 1)});
    if (absl::IsUnavailable(entries.status())) fault_ = entries.status();
    if (entries.ok() && !entries->empty()) known_folders_.insert(folder);
  }

  // Whether a pattern's braces, if it has any, are part of a file's name.
  bool NamesItself(const std::string& pattern) const {
    const std::string path = JoinPath(root_, pattern);
    // A web server may answer a name with braces with any error, or a page.
    if (!FileSystemOf(path).can_list()) return false;
    if (!IsRemote(pattern) || pattern.find('{') == std::string::npos)
      return Exists(pattern);
    // Without the right to list, a store refuses to say that a name is missing.
    const absl::Status status = StatusOfFile(path, pattern).status();
    if (absl::IsUnavailable(status)) fault_ = status;
    return status.ok();
  }

  // The first fault of a remote store. It must not pass for a missing file, or
  // for a file where there is a folder.
  const absl::Status& fault() const { return fault_; }

  // Adds the files of a pattern that has no braces left.
  absl::Status Add(const std::string& pattern) {
    std::vector<FoundPath>& files = found_.files;
    const size_t first = files.size();
    if (!FileSystemOf(JoinPath(root_, pattern)).can_list()) {
      if (HasWildcard(std::string(BaseName(pattern))) && !Exists(pattern))
        return List(pattern).status();
      ISOFEED_RETURN_IF_ERROR(Stat(pattern).status());
    }
    if (Exists(pattern)) {
      if (IsDesktopLitter(std::filesystem::path(pattern).filename().string()))
        return absl::OkStatus();
      ISOFEED_RETURN_IF_ERROR(AddFileOrFolder(pattern));
    } else {
      const std::string top = pattern.substr(
          0, HasKnownScheme(pattern)
                 ? pattern.find("://") + 3 +
                       (pattern.find(":///") == pattern.find("://") ? 1 : 0)
             : pattern.starts_with('/') ? 1
                                        : 0);
      const std::vector<std::string> parts =
          absl::StrSplit(pattern.substr(top.size()), '/', absl::SkipEmpty());
      ISOFEED_RETURN_IF_ERROR(Match(top, parts, 0));
    }
    ISOFEED_RETURN_IF_ERROR(fault_);
    if (files.size() == first) {
      return absl::NotFoundError(absl::StrCat(
          "no file matches \"", pattern, "\"",
          JoinPath(root_, pattern) == pattern ? ""
                                              : absl::StrCat(" in ", root_),
          "; check the path"));
    }
    std::stable_sort(
        files.begin() + first, files.end(),
        [](const FoundPath& a, const FoundPath& b) { return a.name < b.name; });
    files.erase(std::unique(files.begin() + first, files.end(),
                            [](const FoundPath& a, const FoundPath& b) {
                              return a.name == b.name;
                            }),
                files.end());
    return absl::OkStatus();
  }

  FoundPaths& found() { return found_; }

 private:
  absl::StatusOr<FileStatus> Stat(const std::string& name) const {
    ISOFEED_RETURN_IF_ERROR(fault_);
    const std::string path = JoinPath(root_, name);
    absl::StatusOr<FileStatus> status = StatusOfFile(path, name);
    const bool is_local =
        !HasScheme(path) || (HasKnownScheme(path) && !IsRemote(name));
    if (!is_local && !absl::IsNotFound(status.status()))
      fault_ = status.status();
    return status;
  }

  bool IsRemote(const std::string& name) const {
    return FileSystemOf(JoinPath(root_, name)).is_remote();
  }

  bool IsFolder(const std::string& name) const {
    return Stat(name).value_or(FileStatus{}).kind == FileStatus::Kind::kFolder;
  }

  absl::StatusOr<std::vector<FolderEntry>> List(
      const std::string& folder, const ListingHint& hint = {}) const {
    ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
    const std::string path = JoinPath(root_, folder);
    ISOFEED_ASSIGN_OR_RETURN(std::vector<FolderEntry> entries,
                             FileSystemOf(path).ListSome(path, hint));
    std::erase_if(entries, [](const FolderEntry& entry) {
      return IsDesktopLitter(entry.name);
    });
    return entries;
  }

  // Calls `visit` on a folder, unless links have led back into it.
  template <typename Visit>
  absl::Status Descend(const std::string& folder, const Visit& visit) {
    ISOFEED_ASSIGN_OR_RETURN(const FileStatus status, Stat(folder));
    const std::pair identity(status.device, status.inode);
    if (status.inode != 0 &&
        std::count(ancestors_.begin(), ancestors_.end(), identity) > 0)
      return absl::OkStatus();
    ISOFEED_ASSIGN_OR_RETURN(const std::vector<FolderEntry> entries,
                             List(folder, {.deep = true}));
    ancestors_.push_back(identity);
    absl::Status walked = visit(entries);
    ancestors_.pop_back();
    return walked;
  }

  void AddFile(const std::string& name, const std::string& subfolder) {
    found_.files.push_back({JoinPath(root_, name), name, subfolder});
  }

  absl::Status AddFileOrFolder(const std::string& name) {
    if (IsFolder(name)) return AddFolder(name, "", /*depth=*/0);
    AddFile(name, "");
    return absl::OkStatus();
  }

  absl::Status AddFolder(const std::string& folder,
                         const std::string& subfolder, int depth) {
    return Descend(folder, [&](const std::vector<FolderEntry>& entries) {
      if (depth == 1) found_.subfolders.push_back(subfolder);
      for (const FolderEntry& entry : entries) {
        if (entry.name.starts_with('.')) continue;
        const std::string name = JoinPath(folder, entry.name);
        if (entry.is_folder) {
          ISOFEED_RETURN_IF_ERROR(
              AddFolder(name, depth == 0 ? entry.name : subfolder, depth + 1));
        } else {
          AddFile(name, subfolder);
        }
      }
      return absl::OkStatus();
    });
  }

  // Matches parts[next] and those after it, inside `base`.
  absl::Status Match(const std::string& base,
                     const std::vector<std::string>& parts, size_t next) {
    if (next == parts.size())
      return Exists(base) ? AddFileOrFolder(base) : absl::OkStatus();
    const std::string& part = parts[next];
    if (!HasWildcard(part) || Exists(JoinPath(base, part)))
      return Match(JoinPath(base, part), parts, next + 1);
    if (!known_folders_.contains(base) && !IsFolder(base))
      return absl::OkStatus();
    if (part == "**") return MatchAtAnyDepth(base, parts, next + 1);
    ListingHint hint = {part.substr(0, part.find_first_of("*?[\\"))};
    ISOFEED_ASSIGN_OR_RETURN(std::vector<FolderEntry> entries,
                             List(base, hint));
    std::erase_if(entries, [&](const FolderEntry& entry) {
      return !GlobMatches(part, entry.name);
    });
    // One deep listing may take fewer requests than one for each folder.
    hint.deep = true;
    hint.most_pages = std::ranges::count_if(entries, &FolderEntry::is_folder);
    if (hint.most_pages > kFewFolders && IsRemote(base))
      ISOFEED_RETURN_IF_ERROR(List(base, hint).status());
    for (const FolderEntry& entry : entries) {
      if (entry.is_folder) {
        ISOFEED_RETURN_IF_ERROR(
            Match(JoinPath(base, entry.name), parts, next + 1));
      } else if (next + 1 == parts.size()) {
        AddFile(JoinPath(base, entry.name), "");
      }
    }
    return absl::OkStatus();
  }

  absl::Status MatchAtAnyDepth(const std::string& base,
                               const std::vector<std::string>& parts,
                               size_t next) {
    if (next == parts.size()) return AddFileOrFolder(base);
    return Descend(base, [&](const std::vector<FolderEntry>& entries) {
      for (const FolderEntry& entry : entries) {
        if (!entry.is_folder || entry.name.starts_with('.')) continue;
        ISOFEED_RETURN_IF_ERROR(
            MatchAtAnyDepth(JoinPath(base, entry.name), parts, next));
      }
      return Match(base, parts, next);
    });
  }

  static constexpr size_t kFewFolders = 4;

  std::string root_;
  mutable absl::Status fault_;
  // The folders in which ListEarly has found something.
  std::set<std::string> known_folders_;
  FoundPaths found_;
  std::vector<std::pair<uint64_t, uint64_t>> ancestors_;
};

}  // namespace

bool IsDesktopLitter(std::string_view name) {
  return name.starts_with("._") || name == ".DS_Store" || name == "__MACOSX" ||
         name == "Thumbs.db" || name == "desktop.ini";
}

void SurveyPaths(const std::vector<std::string>& names,
                 const std::string& root) {
  std::map<FileSystem*, std::vector<std::string>> remote;
  for (const std::string& name : names) {
    std::string path = JoinPath(root, name);
    FileSystem& file_system = FileSystemOf(path);
    if (file_system.is_remote() &&
        name.find_first_of("*?[{") == std::string::npos)
      remote[&file_system].push_back(std::move(path));
  }
  for (const auto& [file_system, paths] : remote) file_system->WillStat(paths);
}

absl::StatusOr<FoundPaths> FindPaths(const std::vector<std::string>& patterns,
                                     const std::string& root) {
  constexpr size_t kMaxPatternBytes = 4096;
  if (patterns.empty())
    return Invalid("there are no `paths`; give a file, a folder or a glob");
  std::error_code error;
  const std::string folder =
      HasScheme(root) ? root
      : root.empty()  ? std::filesystem::current_path(error).string()
                      : std::filesystem::absolute(root, error).string();
  PathFinder finder(folder);
  const http::ListingScope scope;
  finder.found().listings = scope.listings();
  SurveyPaths(patterns, folder);
  for (const std::string& pattern : patterns) {
    if (pattern.empty() || pattern.size() > kMaxPatternBytes ||
        pattern.find('\0') != std::string::npos) {
      return Invalid(QuoteBytes(pattern),
                     " is not a path; give a file, a folder or a glob");
    }
    finder.ListEarly(pattern);
    if (finder.NamesItself(pattern)) {
      ISOFEED_RETURN_IF_ERROR(finder.Add(pattern));
      continue;
    }
    const absl::StatusOr<std::vector<std::string>> choices =
        ExpandBraces(pattern);
    if (!choices.ok()) return At(choices.status(), "\"", pattern, "\"");
    SurveyPaths(*choices, folder);
    for (const std::string& choice : *choices)
      ISOFEED_RETURN_IF_ERROR(finder.Add(choice));
  }
  if (finder.found().files.empty()) {
    return Invalid("\"", patterns[0],
                   "\" is a file manager's own file, not data; check the path");
  }
  return std::move(finder.found());
}

}  // namespace isofeed::internal
