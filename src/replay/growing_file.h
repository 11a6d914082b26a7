#ifndef ISOFEED_SRC_REPLAY_GROWING_FILE_H_
#define ISOFEED_SRC_REPLAY_GROWING_FILE_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "src/base/descriptor.h"
#include "src/base/whole_file.h"

namespace isofeed::internal {

// A file that one writer adds to as a run goes: a recording or a log. If it is
// destroyed before Keep, an older file that it started over stays as it was,
// and a file that it created is removed.
class GrowingFile {
 public:
  GrowingFile() = default;
  GrowingFile(const GrowingFile&) = delete;
  GrowingFile& operator=(const GrowingFile&) = delete;
  ~GrowingFile();

  // Locks the file, and changes none of its bytes. `magic` and `kind` are as
  // for CheckReplaceable.
  absl::Status Open(const std::string& path, absl::string_view magic,
                    absl::string_view kind);
  const std::string& path() const { return path_; }
  // The file as Open found it.
  int old_descriptor() const { return old_.get(); }
  uint64_t old_size() const { return old_size_; }

  // Call one of these two before Append. The first begins an empty file, which
  // takes the old one's place at Keep. The second shortens the old one at once.
  absl::Status StartOver();
  absl::Status CutTo(uint64_t size);

  absl::Status Append(absl::string_view bytes);
  // Returns once all the bytes are on the disk.
  absl::Status Sync();

  // Whether Keep would replace an older file.
  bool displaces() const { return replacement_ && !kept_; }
  // From here on, the path holds the new bytes, whatever happens.
  absl::Status Keep();

 private:
  int descriptor() const {
    return replacement_ ? replacement_->descriptor() : old_.get();
  }
  // Adds the fix that errno calls for to a failure that has just happened.
  absl::Status Explain(const absl::Status& failure) const;

  std::string path_;
  OwnedDescriptor old_;
  uint64_t old_size_ = 0;
  // Where Open created the file, if it did.
  std::string created_;
  std::optional<FileReplacement> replacement_;
  bool kept_ = false;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_GROWING_FILE_H_
