#include "src/store/derived_file.h"

#include <cstdint>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "src/base/status.h"
#include "src/store/block_sums.h"
#include "src/store/words.h"

namespace isofeed::internal {

namespace {

// It comes last, so that the payload starts on a page.
struct DerivedTrailer {
  char magic[8] = "isofeed";
  // Raise it whenever the payload of any kind of derived file changes meaning.
  uint64_t version = 2;
  Stamp stamp;
  uint64_t payload_bytes = 0;
};

}  // namespace

FilePtr OpenDerivedFile(const std::string& path, const Stamp& stamp,
                        const std::string& name) {
  const absl::StatusOr<FileStatus> status = StatusOfFile(path, name);
  if (!status.ok() || status->size < sizeof(DerivedTrailer)) return nullptr;
  FilePtr file =
      File::Open({path, name, *status, /*expendable=*/true}).value_or(nullptr);
  const uint64_t end = status->size - sizeof(DerivedTrailer);
  if (file != nullptr && file->is_remote() && end <= kWholeDerivedBytes)
    file->WillNeed(0, status->size);
  DerivedTrailer found;
  if (file == nullptr || !file->ReadAt(end, sizeof(found), &found).ok())
    return nullptr;
  const uint64_t bytes = found.payload_bytes;
  if (BytesOf(found) !=
          BytesOf(DerivedTrailer{.stamp = stamp, .payload_bytes = bytes}) ||
      bytes > end || bytes + 8 * SumBlocksIn(bytes) != end)
    return nullptr;
  file->KeepPrefix(bytes);
  file->set_stamp(stamp);
  file->CheckWith({file->raw(), bytes, [path, name](uint64_t offset) {
                     FileSystemOf(path).Remove(path);
                     return Refused(
                         name, ": its derived file ", path,
                         " is damaged at offset ", offset,
                         "; once that is removed, as it now is if it "
                         "could be, run again to make it anew");
                   }});
  return file;
}

absl::Status WriteDerivedFile(const std::string& path, const Stamp& stamp,
                              const DerivedBuilder& build, bool& write_error) {
  const auto noted = [&](absl::Status status) {
    write_error = write_error || !status.ok();
    return status;
  };
  const auto file = FileSystemOf(path).Replace(path);
  ISOFEED_RETURN_IF_ERROR(noted(file.status()));
  DerivedTrailer trailer = {.stamp = stamp};
  BlockSummer summer;
  ISOFEED_RETURN_IF_ERROR(build([&](std::string_view bytes) {
    trailer.payload_bytes += bytes.size();
    summer.Add(bytes);
    return noted((*file)->Append(bytes));
  }));
  std::string end(BytesOfWords(std::move(summer).Finish()));
  ISOFEED_RETURN_IF_ERROR(noted((*file)->Append(end += BytesOf(trailer))));
  return noted((*file)->Commit());
}

}  // namespace isofeed::internal
