#include "src/formats/folders/file_run.h"

#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "src/base/parallel_for.h"
#include "src/load/byte_cells.h"

namespace isofeed::internal {

FileRun::FileRun(absl::Span<const FoundPath> files,
                 absl::Span<const FileStatus> statuses) {
  sizes_.reserve(files.size());
  times_.reserve(files.size());
  for (size_t i = 0; i < files.size(); ++i) {
    if (root_.empty())
      root_.assign(files[i].path, 0,
                   files[i].path.size() - files[i].name.size());
    names_.Add(files[i].name);
    sizes_.push_back(statuses[i].size);
    times_.push_back(statuses[i].modified_ns);
    if (statuses[i].tag.empty()) continue;
    tags_.resize(files.size());
    tags_[i] = statuses[i].tag;
  }
  names_.ShrinkToFit();
}

FilePtr FileRun::Open(size_t index) const {
  std::string name(names_[index]);
  std::string path = JoinPath(root_, name);
  return *File::Open({std::move(path),
                      std::move(name),
                      {.size = sizes_[index],
                       .modified_ns = times_[index],
                       .tag = tags_.empty() ? "" : tags_[index]}});
}

absl::Status FileRun::Put(size_t index, size_t row, size_t feature,
                          RowSink& sink) const {
  return PutWholeFile(*Open(index), row, feature, sink);
}

void FileRun::WillNeed(size_t index) const {
  Open(index)->WillNeed(0, sizes_[index]);
}

absl::StatusOr<uint64_t> FileRun::Fingerprint(uint64_t seed) const {
  return Open(0)->Fingerprint(XXH3_64bits_withSeed(
      sizes_.data(), sizes_.size() * sizeof(uint32_t), seed));
}

absl::StatusOr<Stamp> FileRun::HashOfContent(Stamp seed) const {
  for (size_t index = 0; index < sizes_.size(); ++index) {
    ISOFEED_ASSIGN_OR_RETURN(const Stamp own, Open(index)->HashOfContent());
    seed = seed.With(own);
  }
  return seed;
}

absl::StatusOr<std::vector<FileStatus>> StatusOfEach(
    absl::Span<const FoundPath> files) {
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

void AddToPart(absl::Span<const FoundPath> files,
               absl::Span<const FileStatus> statuses, SourcePart& part) {
  Stamp stamp = part.stamp.value_or(Stamp());
  for (size_t i = 0; i < files.size(); ++i) {
    const FileStatus& status = statuses[i];
    part.bytes += status.size;
    stamp = stamp.With(absl::StrCat(files[i].path, " ", status.size, " ",
                                    status.modified_ns, " ", status.changed_ns,
                                    status.tag));
  }
  part.stamp = stamp;
}

std::string ExtensionOf(std::string_view path) {
  const std::string_view name = BaseName(path);
  const size_t dot = name.rfind('.');
  return dot == std::string_view::npos
             ? ""
             : absl::AsciiStrToLower(std::string(name.substr(dot + 1)));
}

std::string_view SharedFolder(absl::Span<const FoundPath> files) {
  std::string_view shared = FolderOf(files[0].path);
  bool one_subfolder = !files[0].subfolder.empty();
  for (const FoundPath& file : files) {
    while (!file.path.starts_with(shared))
      shared = FolderOf(shared.substr(0, shared.size() - 1));
    one_subfolder = one_subfolder && file.subfolder == files[0].subfolder;
  }
  const size_t subfolder = shared.rfind("/" + files[0].subfolder + "/");
  return one_subfolder && subfolder != std::string_view::npos
             ? shared.substr(0, subfolder + 1)
             : shared;
}

}  // namespace isofeed::internal
