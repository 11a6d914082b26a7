#ifndef ISOFEED_SRC_FORMATS_FORMAT_H_
#define ISOFEED_SRC_FORMATS_FORMAT_H_

// What a format must offer. format_table.cc lists them all.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "src/formats/common/open_context.h"
#include "src/formats/common/record_file.h"
#include "src/formats/reading/file_source.h"
#include "src/store/paths.h"

namespace isofeed::internal {

// How often named things occur, such as the fields of an archive's samples.
using NamedCounts = std::map<std::string, uint64_t>;

struct FileCounts {
  uint64_t records = 0;
  NamedCounts named = {};
};

// All the files of a source, once they have been counted.
struct CountedFiles {
  // The records and the uncompressed bytes of each.
  std::vector<SourcePart> parts;
  // Summed over the files.
  NamedCounts named;
  // There may be very many, so open only a few.
  std::function<absl::StatusOr<FilePtr>(size_t index)> open;
};

// The place of the first file that has records, or 0 if none has.
inline size_t FirstWithRecords(const CountedFiles& files) {
  for (size_t i = 0; i < files.parts.size(); ++i) {
    if (files.parts[i].records > 0) return i;
  }
  return 0;
}

// It may be called on any thread, and at any time while the source lives.
using RecordFileOpener =
    std::function<absl::StatusOr<RecordFilePtr>(const FilePtr&)>;

// The fields of FilesOptions that a format heeds. Any other is refused.
enum FormatOption : unsigned {
  kTakesFeature = 1,
  kTakesFeatures = 2,
  kTakesKey = 4,
  kTakesDefault = 8,
  kTakesContent = 16,
  kTakesRaw = 32,
  kTakesHeaderBytes = 64,
  // `classes` and `torchvision_order`.
  kTakesClasses = 128,
  kTakesCsv = 256,
  // Of `content`, only NUMBER.
  kTakesNumberText = 512,
};

// A format reads its files in one of three ways, and sets only those functions.
// The files that they get are uncompressed, and have at least one byte.
struct Format {
  FileFormat id;
  // What a spec calls it, in lower case.
  const char* name;
  unsigned options = 0;
  // Whether a file's start, or failing that its name, shows this format. Null
  // if it can only be asked for.
  bool (*sniff)(std::string_view head, std::string_view name) = nullptr;
  // Data without a header can begin like anything, so it counts as compressed
  // only if its name says so.
  bool has_header = true;
  // For a format whose folders hold side files too, such as an index: it turns
  // the files that were found into those to read, in their order, and returns
  // true. It returns false, and changes nothing, if they are not such a
  // folder's.
  absl::StatusOr<bool> (*choose_files)(FoundPaths&, OpenContext&) = nullptr;

  // For a format that has two ways to read its files: the other one, if the
  // options ask for that, and otherwise null.
  const Format* (*variant)(const FilesOptions&) = nullptr;
  // A warning if the source's first file seems to be meant for another format,
  // and otherwise nothing.
  std::string (*doubt)(std::string_view head, const std::string& name,
                       const OpenContext&) = nullptr;

  // 1. Each file stands by itself.
  std::function<absl::StatusOr<RecordFilePtr>(const FilePtr&, OpenContext&)>
      open = {};
  // If set, Inspect first lets it choose options by the first file.
  absl::Status (*choose_options)(const FilePtr&, OpenContext&) = nullptr;

  // 2. The files share a layout, which is settled once all have been counted.
  absl::StatusOr<FileCounts> (*count)(const FilePtr&, OpenContext&) = nullptr;
  absl::StatusOr<RecordFileOpener> (*settle)(const CountedFiles&,
                                             OpenContext&) = nullptr;

  // 3. The format is a way of laying out folders, which `claims` tells.
  bool (*claims)(const FoundPaths&) = nullptr;
  absl::StatusOr<SourceFiles> (*open_folders)(FoundPaths,
                                              OpenContext&) = nullptr;
};

// Tells the user of something that the source does and they may not expect: in
// Inspect's notes, or else in the log. Only the opening thread may call it.
void WarnOfSource(OpenContext& context, std::string message);

// In the order in which they are tried on a file.
absl::Span<const Format> AllFormats();

// Null if `id` names none.
const Format* FindFormat(FileFormat id);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_FORMAT_H_
