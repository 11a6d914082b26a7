#include "src/formats/folders/class_folders.h"

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <map>
#include <set>
#include <tuple>

#include "absl/strings/ascii.h"
#include "src/base/log.h"
#include "src/formats/common/cell_rule.h"
#include "src/formats/folders/class_warnings.h"
#include "src/formats/folders/file_run.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

bool IsNamedAsImage(const FoundPath& file) {
  constexpr std::string_view kExtensions[] = {
      "jpg", "jpeg", "png", "bmp", "gif", "webp", "tif", "tiff", "ppm", "pgm"};
  const std::string extension =
      absl::AsciiStrToLower(file.name.substr(file.name.rfind('.') + 1));
  return std::find(std::begin(kExtensions), std::end(kExtensions), extension) !=
         std::end(kExtensions);
}

// Consecutive files of one class.
class ClassRecordFile final : public RecordFile {
 public:
  ClassRecordFile(const std::string& name, const Schema& schema, int64_t label,
                  absl::Span<const FoundPath> files,
                  absl::Span<const FileStatus> statuses)
      : RecordFile(name, schema, files.size(), {}),
        label_(label),
        run_(files, statuses) {}

  absl::Status Read(uint64_t record, size_t row, RowSink& sink) const override {
    if (sink.wants(0)) ISOFEED_RETURN_IF_ERROR(run_.Put(record, row, 0, sink));
    if (sink.wants(1)) sink.Borrow(row, 1, &label_, sizeof(label_));
    return absl::OkStatus();
  }

  void Ranges(uint64_t record, const FeatureSet& features,
              ReadHints& /*hints*/) const override {
    // The hints would outlive the file, which is not kept open.
    if (features[0]) run_.WillNeed(record);
  }

  std::string Locate(uint64_t record) const override {
    return std::string(run_.name(record));
  }

  std::pair<std::string, uint64_t> FileOf(uint64_t record) const override {
    return {Locate(record), 0};
  }

  absl::StatusOr<uint64_t> Fingerprint() const override {
    return run_.Fingerprint(label_);
  }

  absl::StatusOr<Stamp> HashOfContent() const override {
    return run_.HashOfContent(Stamp().With(label_));
  }

  bool CopyLengths(size_t /*feature*/, uint64_t first,
                   absl::Span<uint32_t> out) const override {
    std::copy_n(run_.sizes().begin() + first, out.size(), out.begin());
    return true;
  }

 private:
  int64_t label_;
  FileRun run_;
};

// ImageFolder does not list them, and so each would shift the records after it.
void LeaveOutGifs(std::vector<FoundPath>& files) {
  const size_t count = std::erase_if(files, [](const FoundPath& file) {
    return ExtensionOf(file.name) == "gif";
  });
  if (count > 0)
    LogWarning(absl::StrCat("left out ", count,
                            " .gif files, as ImageFolder does; to keep them, "
                            "leave out `torchvision_order`"));
}

// Sets each file's `subfolder` to its class, and leaves out what is not data.
// Returns the classes that it finds, sorted.
std::vector<std::string> AssignClasses(FoundPaths& found, bool as_torchvision) {
  std::vector<FoundPath>& files = found.files;
  std::vector<std::string> classes = found.subfolders;
  if (classes.empty()) {
    for (FoundPath& file : files) {
      file.subfolder = std::filesystem::path(file.path)
                           .lexically_normal()
                           .parent_path()
                           .filename()
                           .string();
      if (classes.empty() || classes.back() != file.subfolder)
        classes.push_back(file.subfolder);
    }
  }
  const size_t count = files.size();
  std::erase_if(files,
                [](const FoundPath& file) { return file.subfolder.empty(); });
  if (2 * static_cast<size_t>(
              std::count_if(files.begin(), files.end(), IsNamedAsImage)) >
      files.size()) {
    std::erase_if(files, std::not_fn(IsNamedAsImage));
    if (as_torchvision) LeaveOutGifs(files);
  }
  if (files.size() < count && !files.empty()) {
    const auto log = 2 * files.size() < count ? LogWarning : LogInfo;
    log(absl::StrCat("left out ", count - files.size(), " of ", count,
                     " files, which are in no class folder or are not images"));
  }
  std::sort(classes.begin(), classes.end());
  classes.erase(std::unique(classes.begin(), classes.end()), classes.end());
  return classes;
}

// ImageFolder sorts the classes, then the folders in each by their whole paths,
// and then the files in each folder.
void SortAsTorchvision(std::vector<FoundPath>& files) {
  const auto key = [](const FoundPath& file) {
    const std::string_view folder = FolderOf(file.path);
    return std::tuple(std::string_view(file.subfolder),
                      folder.substr(0, folder.size() - 1), BaseName(file.path));
  };
  std::stable_sort(
      files.begin(), files.end(),
      [&](const FoundPath& a, const FoundPath& b) { return key(a) < key(b); });
}

using Labels = std::map<std::string, int64_t>;

absl::StatusOr<Labels> LabelsOf(const std::vector<std::string>& classes) {
  Labels labels;
  for (const std::string& name : classes) {
    if (!labels.emplace(name, labels.size()).second)
      return Invalid("`classes` holds ", QuoteBytes(name),
                     " twice; name each folder once");
  }
  return labels;
}

absl::Status LeaveOutUnlisted(const Labels& labels,
                              std::vector<FoundPath>& files) {
  std::set<std::string> unlisted;
  const size_t count = std::erase_if(files, [&](const FoundPath& file) {
    if (labels.contains(file.subfolder)) return false;
    unlisted.insert(file.subfolder);
    return true;
  });
  const std::string names = QuoteSome({unlisted.begin(), unlisted.end()});
  if (files.empty())
    return Invalid("`classes` names none of the folders that hold files, ",
                   names,
                   "; list those, or give as `paths` the folder that holds the "
                   "classes");
  if (count > 0)
    LogWarning(absl::StrCat("left out the ", count, " files in ", names,
                            ", which `classes` lacks; add them to it, or give "
                            "`paths` that leave them out"));
  return absl::OkStatus();
}

// It chooses nothing, but is the first to see the paths of any source.
absl::StatusOr<bool> WarnOfUnlabelledSamples(FoundPaths& found,
                                             OpenContext& context) {
  if (context.options.format == FileFormat::kAuto)
    ISOFEED_RETURN_IF_ERROR(WarnOfSamplesInClassFolders(found.files));
  return false;
}

// Whether the paths named a folder whose subfolders mostly hold images, and no
// fewer of them than there are files beside the subfolders.
bool LooksLikeClassFolders(const FoundPaths& found) {
  size_t inside = 0;
  size_t images = 0;
  for (const FoundPath& file : found.files) {
    if (file.subfolder.empty()) continue;
    ++inside;
    images += IsNamedAsImage(file) ? 1 : 0;
  }
  // A folder of other data may have a subfolder with a few pictures.
  return 2 * images > inside && images >= found.files.size() - inside;
}

absl::StatusOr<SourceFiles> OpenClassFolders(FoundPaths found,
                                             OpenContext& context) {
  const std::string first = found.files[0].name;
  const FilesOptions& options = context.options;
  std::vector<std::string> classes =
      AssignClasses(found, options.torchvision_order);
  if (found.files.empty())
    return Invalid(
        first,
        ": is in no class folder, like all the files; give the folder above");
  for (const std::string& name : options.classes) {
    if (name.empty() || name.find('/') != std::string::npos)
      return Invalid("`classes` holds ", QuoteBytes(name),
                     "; give the name of each class's folder, without a slash");
  }
  if (!options.classes.empty()) classes = options.classes;
  ISOFEED_ASSIGN_OR_RETURN(const Labels labels, LabelsOf(classes));
  ISOFEED_RETURN_IF_ERROR(LeaveOutUnlisted(labels, found.files));
  if (options.classes.empty()) WarnOfDoubtfulClasses(found.files, classes);
  if (options.torchvision_order) SortAsTorchvision(found.files);
  const absl::Span<const FoundPath> files = found.files;
  ISOFEED_ASSIGN_OR_RETURN(const std::vector<FileStatus> statuses,
                           StatusOfEach(found.files));

  const Schema schema = {BytesFeature(context.feature_name("image")),
                         {"label", DType::kInt64}};
  const auto root_bytes = [](const FoundPath& file) {
    return file.path.size() - file.name.size();
  };
  SourceFiles source = {.schema = schema, .may_hold_bad_records = false};
  for (size_t begin = 0, end = 0; begin < files.size(); begin = end) {
    const FoundPath& head = files[begin];
    while (end < files.size() && files[end].subfolder == head.subfolder &&
           root_bytes(files[end]) == root_bytes(head))
      ++end;
    const int64_t label = labels.at(head.subfolder);
    const std::string folder =
        std::filesystem::path(head.name).parent_path().string();
    const std::string& name = folder.empty() ? head.subfolder : folder;
    const auto own_files = files.subspan(begin, end - begin);
    const auto own_statuses =
        absl::MakeSpan(statuses).subspan(begin, end - begin);
    source.parts.push_back({name, own_files.size(), 0, Stamp().With(label)});
    AddToPart(own_files, own_statuses, source.parts.back());
    source.record_files.push_back(std::make_unique<const ClassRecordFile>(
        name, schema, label, own_files, own_statuses));
  }
  context.found.files = files.size();
  source.classes = context.found.classes = classes;
  return source;
}

}  // namespace

Format ClassFoldersFormat() {
  return {.id = FileFormat::kClassFolders,
          .name = "class_folders",
          .options = kTakesFeature | kTakesClasses,
          .choose_files = WarnOfUnlabelledSamples,
          .claims = LooksLikeClassFolders,
          .open_folders = OpenClassFolders};
}

}  // namespace isofeed::internal
