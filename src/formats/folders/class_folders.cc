#include "src/formats/folders/class_folders.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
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
             absl::Span<const uint32_t> sizes)
      : FileShard(name, schema, files.size(), {}),
        label_(label),
        sizes_(sizes.begin(), sizes.end()),
        root_(files[0].path.substr(
            0, files[0].path.size() - files[0].name.size())) {
    name_starts_.reserve(files.size() + 1);
    for (const FoundPath& file : files) {
      names_ += file.name;
      name_starts_.push_back(names_.size());
    }
    names_.shrink_to_fit();
  }

  absl::Status Read(uint64_t record, size_t row, RowSink& sink) const override {
    const OwnedDescriptor fd = Open(record);
    if (fd.get() < 0) return Unreadable(record);
    const size_t size = sizes_[record];
    // Asking for one byte more shows growth without another system call.
    std::byte* bytes = sink.arena().Bytes(size + 1);
    size_t done = 0;
    ssize_t count = 0;
    do {
      count = read(fd.get(), bytes + done, size + 1 - done);
      if (count < 0 && errno != EINTR) return Unreadable(record);
      done += std::max<ssize_t>(count, 0);
    } while (count != 0 && done < size);
    if (done != size) {
      return Refused(NameOf(record), done < size ? ": shrank" : ": grew",
                     " from ", size,
                     " bytes while in use; restore it and resume");
    }
    sink.Borrow(row, 0, bytes, size);
    sink.Borrow(row, 1, &label_, sizeof(label_));
    return absl::OkStatus();
  }

  void Hint(uint64_t record, ReadHints& /*hints*/) const override {
    const OwnedDescriptor fd = Open(record);
    if (fd.get() >= 0)
      posix_fadvise(fd.get(), 0, sizes_[record], POSIX_FADV_WILLNEED);
  }

  std::string Locate(uint64_t record) const override { return NameOf(record); }

  absl::StatusOr<uint64_t> Fingerprint() const override {
    const uint64_t seed = XXH3_64bits_withSeed(
        sizes_.data(), sizes_.size() * sizeof(uint32_t), label_);
    ISOFEED_ASSIGN_OR_RETURN(const FilePtr first,
                             File::Open(root_ + NameOf(0), NameOf(0)));
    return first->Fingerprint(seed);
  }

  bool AppendLengths(size_t /*feature*/,
                     std::vector<uint32_t>& lengths) const override {
    lengths.insert(lengths.end(), sizes_.begin(), sizes_.end());
    return true;
  }

 private:
  std::string NameOf(uint64_t record) const {
    return names_.substr(name_starts_[record],
                         name_starts_[record + 1] - name_starts_[record]);
  }

  OwnedDescriptor Open(uint64_t record) const {
    return OpenMakingRoom(root_ + NameOf(record), O_RDONLY | O_NONBLOCK);
  }

  absl::Status Unreadable(uint64_t record) const {
    if (errno != ENOENT) return FileError(NameOf(record), "read it");
    return Refused(NameOf(record),
                   ": vanished while in use; restore it and resume");
  }

  int64_t label_;
  std::vector<uint32_t> sizes_;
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

absl::StatusOr<std::vector<uint32_t>> SizesOfFiles(
    const std::vector<FoundPath>& files) {
  constexpr size_t kFilesInTask = 256;
  std::vector<uint32_t> sizes(files.size());
  ISOFEED_RETURN_IF_ERROR(ParallelFor(
      (files.size() + kFilesInTask - 1) / kFilesInTask, [&](size_t task) {
        for (size_t i = task * kFilesInTask;
             i < std::min(files.size(), (task + 1) * kFilesInTask); ++i) {
          struct stat info = {};
          if (stat(files[i].path.c_str(), &info) != 0)
            return FileError(files[i].name, "open it");
          if (!S_ISREG(info.st_mode))
            return Invalid(files[i].name,
                           ": is not a regular file; move it elsewhere");
          ISOFEED_RETURN_IF_ERROR(
              CheckRecordBytes(files[i].name, i, info.st_size));
          sizes[i] = info.st_size;
        }
        return absl::OkStatus();
      }));
  return sizes;
}

}  // namespace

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

absl::StatusOr<Shards> OpenClassFolders(FoundPaths found,
                                        OpenContext& context) {
  const std::string first = found.files[0].name;
  const std::vector<std::string> classes = AssignClasses(found);
  const absl::Span<const FoundPath> files = found.files;
  if (files.empty())
    return Invalid(
        first,
        ": is in no class folder, like all the files; give the folder above");
  ISOFEED_ASSIGN_OR_RETURN(const std::vector<uint32_t> sizes,
                           SizesOfFiles(found.files));

  const Schema schema = {BytesFeature(context.feature_name("image")),
                         {"label", DType::kInt64}};
  const auto root_bytes = [](const FoundPath& file) {
    return file.path.size() - file.name.size();
  };
  Shards shards;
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
    shards.push_back(std::make_unique<const ClassShard>(
        folder.empty() ? head.subfolder : folder, schema, label,
        files.subspan(begin, end - begin),
        absl::MakeSpan(sizes).subspan(begin, end - begin)));
  }
  context.found.files = files.size();
  context.found.classes = classes;
  return shards;
}

}  // namespace isofeed::internal
