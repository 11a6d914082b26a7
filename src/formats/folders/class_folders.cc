#include "src/formats/folders/class_folders.h"

#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "src/base/log.h"
#include "src/base/parallel_for.h"
#include "src/formats/cell_rule.h"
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

// Consecutive files of one class. There may be millions, so none is kept open.
class ClassShard final : public FileShard {
 public:
  ClassShard(const std::string& name, const Schema& schema, int64_t label,
             absl::Span<const FoundPath> files,
             absl::Span<const FileStatus> statuses)
      : FileShard(name, schema, files.size(), {}),
        label_(label),

        root_(files[0].path.substr(
            0, files[0].path.size() - files[0].name.size())) {
    name_starts_.reserve(files.size() + 1);
    for (const FoundPath& file : files) {
      names_ += file.name;
      name_starts_.push_back(names_.size());
    }
    names_.shrink_to_fit();
    for (const FileStatus& status : statuses) {
      sizes_.push_back(status.size);
      times_.push_back(status.modified_ns);
    }
  }

  absl::Status Read(uint64_t record, size_t row, RowSink& sink) const override {
    if (sink.wants(0))
      ISOFEED_RETURN_IF_ERROR(
          PutRange({Open(record).get(), 0, sizes_[record]}, row, 0, sink));
    if (sink.wants(1)) sink.Borrow(row, 1, &label_, sizeof(label_));
    return absl::OkStatus();
  }

  void Ranges(uint64_t record, const FeatureSet& features,
              ReadHints& /*hints*/) const override {
    // The hints would outlive the file, which is not kept open.
    if (features[0]) Open(record)->WillNeed(0, sizes_[record]);
  }

  std::string Locate(uint64_t record) const override { return NameOf(record); }

  absl::StatusOr<uint64_t> Fingerprint() const override {
    const uint64_t seed = XXH3_64bits_withSeed(
        sizes_.data(), sizes_.size() * sizeof(uint32_t), label_);
    return Open(0)->Fingerprint(seed);
  }

  absl::StatusOr<Stamp> HashOfContent() const override {
    Stamp hash = Stamp().With(label_);
    for (uint64_t record = 0; record < size(); ++record) {
      ISOFEED_ASSIGN_OR_RETURN(const Stamp own, Open(record)->HashOfContent());
      hash = hash.With(own);
    }
    return hash;
  }

  bool CopyLengths(size_t /*feature*/, uint64_t first,
                   absl::Span<uint32_t> out) const override {
    std::copy_n(sizes_.begin() + first, out.size(), out.begin());
    return true;
  }

 private:
  std::string NameOf(uint64_t record) const {
    return names_.substr(name_starts_[record],
                         name_starts_[record + 1] - name_starts_[record]);
  }

  FilePtr Open(uint64_t record) const {
    std::string name = NameOf(record);
    return *File::Open(
        {root_ + name,
         std::move(name),
         {.size = sizes_[record], .modified_ns = times_[record]}});
  }

  int64_t label_;
  std::vector<uint32_t> sizes_;
  // When each file was modified, to notice a change.
  std::vector<int64_t> times_;
  // What makes each name a path.
  std::string root_;
  std::string names_;
  std::vector<size_t> name_starts_ = {0};
};

// Sets each file's `subfolder` to its class, and leaves out what is not data.
// Returns the classes in the order of their labels.
std::vector<std::string> AssignClasses(FoundPaths& found) {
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
      files.size())
    std::erase_if(files, std::not_fn(IsNamedAsImage));
  if (files.size() < count && !files.empty()) {
    const auto log = 2 * files.size() < count ? LogWarning : LogInfo;
    log(absl::StrCat("left out ", count - files.size(), " of ", count,
                     " files, which are in no class folder or are not images"));
  }
  std::sort(classes.begin(), classes.end());
  classes.erase(std::unique(classes.begin(), classes.end()), classes.end());
  return classes;
}

absl::StatusOr<std::vector<FileStatus>> StatusOfEach(
    const std::vector<FoundPath>& files) {
  constexpr size_t kFilesInTask = 256;
  std::vector<FileStatus> statuses(files.size());
  ISOFEED_RETURN_IF_ERROR(ParallelFor(
      (files.size() + kFilesInTask - 1) / kFilesInTask, [&](size_t task) {
        for (size_t i = task * kFilesInTask;
             i < std::min(files.size(), (task + 1) * kFilesInTask); ++i) {
          ISOFEED_ASSIGN_OR_RETURN(statuses[i],
                                   StatusOfFile(files[i].path, files[i].name));
          if (statuses[i].kind != FileStatus::Kind::kFile)
            return Invalid(files[i].name,
                           ": is not a regular file; move it elsewhere");
          ISOFEED_RETURN_IF_ERROR(
              CheckRecordBytes(files[i].name, i, statuses[i].size));
        }
        return absl::OkStatus();
      }));
  return statuses;
}

SourcePart PartOfClass(const std::string& name, int64_t label,
                       absl::Span<const FoundPath> files,
                       absl::Span<const FileStatus> statuses) {
  SourcePart part = {name, files.size(), 0, Stamp().With(label)};
  for (size_t i = 0; i < files.size(); ++i) {
    const FileStatus& status = statuses[i];
    part.bytes += status.size;
    part.stamp = part.stamp->With(absl::StrCat(files[i].path, " ", status.size,
                                               " ", status.modified_ns, " ",
                                               status.changed_ns));
  }
  return part;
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
  const std::vector<std::string> classes = AssignClasses(found);
  const absl::Span<const FoundPath> files = found.files;
  if (files.empty())
    return Invalid(
        first,
        ": is in no class folder, like all the files; give the folder above");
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
    const int64_t label =
        std::lower_bound(classes.begin(), classes.end(), head.subfolder) -
        classes.begin();
    const std::string folder =
        std::filesystem::path(head.name).parent_path().string();
    const std::string& name = folder.empty() ? head.subfolder : folder;
    const auto own_files = files.subspan(begin, end - begin);
    const auto own_statuses =
        absl::MakeSpan(statuses).subspan(begin, end - begin);
    source.parts.push_back(PartOfClass(name, label, own_files, own_statuses));
    source.shards.push_back(std::make_unique<const ClassShard>(
        name, schema, label, own_files, own_statuses));
  }
  context.found.files = files.size();
  context.found.classes = classes;
  return source;
}

}  // namespace

Format ClassFoldersFormat() {
  return {.id = FileFormat::kClassFolders,
          .name = "class_folders",
          .options = kTakesFeature,
          .claims = LooksLikeClassFolders,
          .open_folders = OpenClassFolders};
}

}  // namespace isofeed::internal
