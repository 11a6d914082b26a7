#ifndef ISOFEED_SRC_FORMATS_FOLDERS_FILE_RUN_H_
#define ISOFEED_SRC_FORMATS_FOLDERS_FILE_RUN_H_

// What the formats share in which a whole file is one cell.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "src/formats/common/record_file.h"
#include "src/store/paths.h"

namespace isofeed::internal {

// Many short strings in one block of memory.
class PackedStrings {
 public:
  void Add(std::string_view text) {
    bytes_ += text;
    ends_.push_back(bytes_.size());
  }
  void ShrinkToFit() {
    bytes_.shrink_to_fit();
    ends_.shrink_to_fit();
  }

  std::string_view operator[](size_t index) const {
    const size_t start = index == 0 ? 0 : ends_[index - 1];
    return {bytes_.data() + start, ends_[index] - start};
  }

 private:
  std::string bytes_;
  std::vector<size_t> ends_;
};

// One version each of some files. There may be millions, so none is kept open.
class FileRun {
 public:
  // Requires at least one file.
  FileRun(absl::Span<const FoundPath> files,
          absl::Span<const FileStatus> statuses);

  std::string_view name(size_t index) const { return names_[index]; }
  const std::vector<uint32_t>& sizes() const { return sizes_; }

  absl::Status Put(size_t index, size_t row, size_t feature,
                   RowSink& sink) const;
  void WillNeed(size_t index) const;

  // Of all the sizes, and of the first file. docs/storage.md defines it.
  absl::StatusOr<uint64_t> Fingerprint(uint64_t seed) const;
  absl::StatusOr<Stamp> HashOfContent(Stamp seed) const;

 private:
  FilePtr Open(size_t index) const;

  std::vector<uint32_t> sizes_;
  // When each file was modified, to notice a change.
  std::vector<int64_t> times_;
  // FileStatus::tag of each, or empty if none has one.
  std::vector<std::string> tags_;
  // Where the names that are relative start.
  std::string root_;
  PackedStrings names_;
};

// Fails unless each is a regular file that is small enough for a record.
absl::StatusOr<std::vector<FileStatus>> StatusOfEach(
    absl::Span<const FoundPath> files);

// Adds the files to the bytes and the stamp of a part.
void AddToPart(absl::Span<const FoundPath> files,
               absl::Span<const FileStatus> statuses, SourcePart& part);

// All of a path up to and including its last slash.
inline std::string_view FolderOf(std::string_view path) {
  return path.substr(0, path.rfind('/') + 1);
}

// What follows the last dot of a file's own name, in lower case.
std::string ExtensionOf(std::string_view path);

// The start that all the files' paths share, up to and including a slash. It is
// the folder that the user named, if there is only one. Requires a file.
std::string_view SharedFolder(absl::Span<const FoundPath> files);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_FOLDERS_FILE_RUN_H_
