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

// What Format::count finds in one file.
struct FileCounts {
  uint64_t records = 0;
  NamedCounts named = {};
};

// All the files of a source, once they have been counted.
struct CountedFiles {
  // For each file, its number of records and its uncompressed size.
  std::vector<SourcePart> parts;
  // The FileCounts::named of all the files, added up.
  NamedCounts named;
  // Opens the file of parts[index]. There may be very many files, so open only
  // a few.
  std::function<absl::StatusOr<FilePtr>(size_t index)> open;
};

// The index of the first file that has records, or 0 if none has.
inline size_t FirstWithRecords(const CountedFiles& files) {
  for (size_t i = 0; i < files.parts.size(); ++i) {
    if (files.parts[i].records > 0) return i;
  }
  return 0;
}

// Opens one file of a source whose layout has been settled. It may be called on
// any thread, and at any time while the source lives.
using RecordFileOpener =
    std::function<absl::StatusOr<RecordFilePtr>(const FilePtr&)>;

// A bit for each field of FilesOptions that a format may accept. A source that
// sets a field which its format does not accept is refused.
enum FormatOption : unsigned {
  kTakesFeature = 1,
  kTakesFeatures = 2,
  kTakesKey = 4,
  kTakesDefault = 8,
  kTakesContent = 16,
  kTakesRaw = 32,
  kTakesHeaderBytes = 64,
  // Stands for both `classes` and `torchvision_order`.
  kTakesClasses = 128,
  kTakesCsv = 256,
  // Accepts `content`, but only with the value NUMBER.
  kTakesNumberText = 512,
};

// Describes one file format. A format reads its files in one of three ways,
// which are numbered below, and sets only the functions of that way. The files
// that those functions get are uncompressed, and have at least one byte.
struct Format {
  FileFormat id;
  // What a spec calls it, in lower case.
  const char* name;
  // The FormatOption bits of the fields that the format accepts.
  unsigned options = 0;
  // Whether a file's first bytes, or failing that its name, show that it has
  // this format. Null if the format is never detected, so that a spec must name
  // it.
  bool (*sniff)(std::string_view head, std::string_view name) = nullptr;
  // False if the format's files have no header. Such data can begin like a
  // compressed file by chance, so it counts as compressed only if its name says
  // so.
  bool has_header = true;
  // For a format whose folders also hold files that are not data, such as an
  // index. If the paths that were found are those of such a folder, it replaces
  // them with the files to read, in their order, and returns true. Otherwise it
  // changes nothing, and returns false.
  absl::StatusOr<bool> (*choose_files)(FoundPaths&, OpenContext&) = nullptr;

  // For a format that has a second way to read its files. Returns the Format of
  // that way if the options ask for it, and otherwise null.
  const Format* (*variant)(const FilesOptions&) = nullptr;
  // Returns a warning if the source's first file seems to be meant for another
  // format, and otherwise an empty string.
  std::string (*doubt)(std::string_view head, const std::string& name,
                       const OpenContext&) = nullptr;

  // 1. Each file can be opened without knowing the others.
  std::function<absl::StatusOr<RecordFilePtr>(const FilePtr&, OpenContext&)>
      open = {};
  // Optional. Before Inspect calls `open`, this may look at the first one
  // and fill in the context's options.
  absl::Status (*choose_options)(const FilePtr&, OpenContext&) = nullptr;

  // 2. The files share a layout that depends on them all. `count` is called on
  // each file, and then `settle` once, which returns the function that opens
  // them.
  absl::StatusOr<FileCounts> (*count)(const FilePtr&, OpenContext&) = nullptr;
  absl::StatusOr<RecordFileOpener> (*settle)(const CountedFiles&,
                                             OpenContext&) = nullptr;

  // 3. The format is a way of laying out folders. `claims` says whether the
  // paths that were found have that layout, and `open_folders` opens them all.
  bool (*claims)(const FoundPaths&) = nullptr;
  absl::StatusOr<SourceFiles> (*open_folders)(FoundPaths,
                                              OpenContext&) = nullptr;
};

// Warns the user of something that the source does and they may not expect. The
// warning goes to Inspect's notes, or outside Inspect to the log. Only the
// thread that opens the source may call this.
void WarnOfSource(OpenContext& context, std::string message);

// Every format, in the order in which detection tries them on a file.
absl::Span<const Format> AllFormats();

// Returns null if no format has this id.
const Format* FindFormat(FileFormat id);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_FORMAT_H_
