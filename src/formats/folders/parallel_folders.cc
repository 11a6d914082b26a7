#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "src/base/interrupt.h"
#include "src/base/log.h"
#include "src/formats/common/cell_rule.h"
#include "src/formats/folders/file_run.h"
#include "src/formats/folders/named_records.h"
#include "src/formats/folders/whole_files.h"
#include "src/store/bytes.h"

namespace isofeed::internal {
namespace {

// A feature's key: "images", "images/*.jpg" or "*.wav".
class PartnerKey {
 public:
  static absl::StatusOr<PartnerKey> Parse(std::string_view text) {
    PartnerKey key;
    if (text.starts_with("./")) text.remove_prefix(2);
    std::string_view last = BaseName(text);
    if (const size_t star = last.find('*'); star != std::string_view::npos) {
      key.prefix_ = last.substr(0, star);
      key.suffix_ = last.substr(star + 1);
    } else if (last.starts_with('.')) {
      key.suffix_ = last;
    } else {
      last = "";
    }
    key.folder_ =
        JoinPath(std::string(text.substr(0, text.size() - last.size())), "");
    if ((key.folder_ + key.suffix_).find('*') != std::string::npos)
      return Invalid("the key ", QuoteBytes(text),
                     " has a * that does not stand for the stem; write it like "
                     "\"images\", \"images/*.jpg\" or \"*.wav\"");
    return key;
  }

  // `path` starts with a slash, which stands for the folder of all the files.
  // The stem keeps the folders above and below the key's own.
  std::optional<std::string> StemOf(std::string_view path) const {
    const size_t at = path.find("/" + folder_);
    std::string_view name = BaseName(path);
    if (at == std::string_view::npos || !name.starts_with(prefix_))
      return std::nullopt;
    name.remove_prefix(prefix_.size());
    if (!absl::EndsWithIgnoreCase(std::string(name), suffix_))
      return std::nullopt;
    name = name.substr(
        0, suffix_.empty() ? name.rfind('.') : name.size() - suffix_.size());
    std::string stem(FolderOf(path));
    return stem.erase(at + 1, folder_.size()).append(name).substr(1);
  }

 private:
  // Empty, or ends in a slash.
  std::string folder_;
  // What stands before and after the stem in a file's name. Without a suffix,
  // any extension will do.
  std::string prefix_;
  std::string suffix_;
};

// One for each subfolder or, if there are not several, for each extension.
std::vector<FileFeature> FeaturesOfFolders(const FoundPaths& found) {
  std::set<std::string> subfolders;
  std::set<std::string> extensions;
  for (const FoundPath& file : found.files) {
    subfolders.insert(file.subfolder);
    extensions.insert(ExtensionOf(file.name));
  }
  subfolders.erase("");
  extensions.erase("");
  std::vector<FileFeature> features;
  const bool by_folder = subfolders.size() > 1;
  for (const std::string& name : by_folder ? subfolders : extensions)
    features.push_back({.name = name, .key = by_folder ? name : "*." + name});
  return features;
}

struct Partner {
  std::string stem;
  const FoundPath* file;
};

// The files of a feature, sorted by their stems.
absl::StatusOr<std::vector<Partner>> PartnersOf(const FileFeature& feature,
                                                const FoundPaths& found) {
  ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
  ISOFEED_ASSIGN_OR_RETURN(const PartnerKey key,
                           PartnerKey::Parse(KeyOf(feature)));
  const size_t shared = SharedFolder(found.files).size();
  std::vector<Partner> partners;
  for (const FoundPath& file : found.files) {
    if (auto stem = key.StemOf(std::string_view(file.path).substr(shared - 1)))
      partners.push_back({*std::move(stem), &file});
  }
  if (partners.empty())
    return Invalid("feature \"", feature.name, "\": no file fits the key ",
                   QuoteBytes(KeyOf(feature)), ", among those such as ",
                   found.files[0].name,
                   "; give as `key` a subfolder of `paths`, as in \"images\", "
                   "an extension, as in \"*.wav\", or both");
  std::stable_sort(
      partners.begin(), partners.end(),
      [](const Partner& a, const Partner& b) { return a.stem < b.stem; });
  const auto twin = std::adjacent_find(
      partners.begin(), partners.end(),
      [](const Partner& a, const Partner& b) { return a.stem == b.stem; });
  if (twin != partners.end())
    return Invalid(twin[0].file->name, " and ", twin[1].file->name,
                   " have one stem, so both would be feature \"", feature.name,
                   "\"; remove one, or give that feature a `key` with an "
                   "extension, as in \"images/*.jpg\"");
  return partners;
}

// An error for the first of `these` whose stem `others` lacks.
absl::Status CheckAllHavePartners(const std::vector<Partner>& these,
                                  const std::vector<Partner>& others,
                                  const FileFeature& other_feature) {
  std::vector<Partner> alone;
  std::set_difference(
      these.begin(), these.end(), others.begin(), others.end(),
      std::back_inserter(alone),
      [](const Partner& a, const Partner& b) { return a.stem < b.stem; });
  if (alone.empty()) return absl::OkStatus();
  return Invalid(
      alone[0].file->name, ": has no partner with the stem ",
      QuoteBytes(alone[0].stem), " in ", QuoteBytes(KeyOf(other_feature)),
      alone.size() > 1 ? absl::StrCat(", nor have ", alone.size() - 1, " more")
                       : "",
      "; add the partner, remove the file, or give each of `features` a `key` "
      "in which * stands for the stem, as in \"masks/*_mask.png\"");
}

absl::StatusOr<SourceFiles> OpenParallelFolders(FoundPaths found,
                                                OpenContext& context) {
  const std::vector<FileFeature> features = context.options.features.empty()
                                                ? FeaturesOfFolders(found)
                                                : context.options.features;
  if (context.options.features.empty() && features.size() < 2)
    return Invalid(found.files[0].name,
                   ": there is no other subfolder or extension to join it "
                   "with; give the folder above, or set `format: WHOLE_FILES`");
  NamedRecords records;
  std::vector<Partner> first;
  std::vector<bool> used(found.files.size());
  for (const FileFeature& feature : features) {
    ISOFEED_ASSIGN_OR_RETURN(records.schema.emplace_back(),
                             DeclaredFeature(feature, BytesFeature("")));
    ISOFEED_ASSIGN_OR_RETURN(const std::vector<Partner> own,
                             PartnersOf(feature, found));
    if (first.empty()) first = own;
    ISOFEED_RETURN_IF_ERROR(CheckAllHavePartners(first, own, feature));
    ISOFEED_RETURN_IF_ERROR(CheckAllHavePartners(own, first, features[0]));
    std::vector<FoundPath>& files = records.files.emplace_back();
    for (const Partner& partner : own) {
      files.push_back(*partner.file);
      used[partner.file - found.files.data()] = true;
    }
  }
  records.schema.push_back(BytesFeature("stem"));
  for (Partner& partner : first)
    records.names.push_back(std::move(partner.stem));

  context.found.files = std::count(used.begin(), used.end(), true);
  context.found.options.features = features;
  if (context.found.files < used.size())
    LogInfo(absl::StrCat("left out ", used.size() - context.found.files, " of ",
                         used.size(), " files, which fit no feature's key"));
  return OpenNamedRecords(records);
}

}  // namespace

Format ParallelFoldersFormat() {
  return {.id = FileFormat::kParallelFolders,
          .name = "parallel_folders",
          .options = kTakesFeatures | kTakesKey,
          .open_folders = OpenParallelFolders};
}

}  // namespace isofeed::internal
