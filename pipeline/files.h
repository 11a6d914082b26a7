#ifndef ISOFEED_PIPELINE_FILES_H_
#define ISOFEED_PIPELINE_FILES_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/dataset.h"
#include "isofeed/pipeline/schema.h"
#include "isofeed/pipeline/stage_options.h"

namespace isofeed {

// Sources that read files in place. docs/formats.md describes each format.

// One or more files, folders, globs or ranges such as "train-{000..127}.tar".
// Relative ones start at the folder that is current when the source is built.
struct Paths {
  // NOLINTBEGIN(google-explicit-constructor)
  Paths(const char* path) : patterns{path} {}
  Paths(std::string path) : patterns{std::move(path)} {}
  Paths(std::vector<std::string> paths) : patterns(std::move(paths)) {}
  Paths(std::initializer_list<std::string> paths) : patterns(paths) {}
  // NOLINTEND(google-explicit-constructor)

  std::vector<std::string> patterns;
};

// How files are read. Nothing here changes the bytes of a batch.
struct FileIo {
  enum class Access {
    kAuto,  // Uses mmap up to a budget, and pread for the other files.
    kRead,  // Always uses pread.
  };
  Access access = Access::kAuto;
  // The folder for indexes and decompressed copies of files. Empty means
  // $ISOFEED_CACHE_DIR, or else the user's cache folder.
  std::string cache_dir = {};
  // The most bytes that one compressed file may expand to. 0 means 256 MiB plus
  // 200 times its compressed size.
  uint64_t max_decompressed_bytes = 0;
  // A folder that every process of a job can read. Prepare stores the files'
  // indexes and its other results there, so that no process has to scan them.
  std::string prepared_dir = {};
  // The memory for keeping blocks that are costly to decode, such as Parquet's
  // row groups. 0 means an eighth of the memory that the process may use.
  uint64_t block_cache_bytes = 0;
};

enum class FileFormat {
  kAuto,  // Told from the content.
  kNpy,
  kNpz,
  kIdx,
  kTfRecord,
  kMegatron,
  kWebDataset,
  kFixedLength,
  kLines,
  kJsonl,
  kClassFolders,
  kSnapshot,  // The folder that Dataset::Snapshot has written.
  kParquet,
  kArrow,  // Arrow IPC files and streams, and Feather.
  kCsv,
  kTsv,
  kMds,
  kWholeFiles,       // Each file is a record, with its path.
  kParallelFolders,  // The files of several folders, joined by their stems.
};

// The format's name as a spec spells it, but in lower case.
std::string ToString(FileFormat format);

// A feature to read from each record.
struct FileFeature {
  enum class Content {
    kValues,
    kStringLengths,  // The number of bytes in each string of a list.
    kStepLengths,    // The number of values in each step of a feature list.
    kNumber,         // Text that spells a number.
  };
  std::string name = {};
  // If `dtype` is not given, the dtype and the shape are those in the file.
  // Stored bytes may be viewed as any dtype and shape of their size.
  std::optional<DType> dtype = {};
  std::vector<int64_t> shape = {};
  // The feature's name in the file. Empty means `name`.
  std::string key = {};
  // If a record lacks a feature of fixed shape, it is filled with this value.
  // Without a value, the record is bad. A missing feature of variable length is
  // left empty.
  std::optional<double> default_value = {};
  Content content = Content::kValues;
};

// How the text of a CSV or TSV file is laid out.
struct CsvOptions {
  // One character. Empty means a comma, or for kTsv a tab.
  std::string separator = {};
  // The first row holds values, and the columns are named "0", "1" and so on.
  bool no_header = false;
  // How many lines above the table to skip, such as a title.
  uint64_t skip_lines = 0;
  // A quotation mark is a character like any other.
  bool no_quotes = false;
  // Numbers have a decimal comma, so "1,5" is one and a half.
  bool decimal_comma = false;

  bool operator==(const CsvOptions&) const = default;
};

struct FilesOptions {
  // The source's name. See sources.h.
  std::string name = {};
  // Names the feature of a format that has only one. Empty means the format's
  // own name for it, which is mostly "value".
  std::string feature = {};
  FileFormat format = FileFormat::kAuto;
  // The features to read. Empty means all that the files hold.
  std::vector<FileFeature> features = {};
  // With kTfRecord, gives each record as bytes, even if it is a tf.Example.
  bool raw = false;
  // With kFixedLength, the bytes to skip at the start of each file.
  uint64_t header_bytes = 0;
  FileIo io = {};
  // With kClassFolders, label i is the folder named classes[i]. Empty means all
  // the folders that are found, sorted.
  std::vector<std::string> classes = {};
  // With kClassFolders, lists the files in the order of torchvision's
  // ImageFolder.
  bool torchvision_order = false;
  CsvOptions csv = {};
};

// The records of the files, one file after another.
Dataset Files(const Paths& paths, const FilesOptions& options = {});

struct FileInfo {
  // Never kAuto.
  FileFormat format = FileFormat::kAuto;
  // The number of files that are not empty. A Megatron .idx and its .bin count
  // as one.
  uint64_t files = 0;
  uint64_t records = 0;
  Schema schema = {};
  // With kClassFolders, label i is the folder named classes[i].
  std::vector<std::string> classes = {};
  // The options that were given, completed with what was inferred. With these,
  // Files has nothing left to infer.
  FilesOptions options = {};
  // Remarks for people to read, such as which arrays `options` leaves out.
  std::vector<std::string> notes = {};
};

// Tells what files hold. It opens them as Files would, and so builds their
// indexes. If the arrays of a .npz differ in their row counts, it chooses the
// largest set of arrays that agree.
absl::StatusOr<FileInfo> Inspect(const Paths& paths,
                                 const FilesOptions& options = {});

struct TokensOptions {
  // The source's name. See sources.h.
  std::string name = {};
  // The number of tokens in a window. Each window becomes a row.
  uint64_t length = 0;
  // The number of tokens from the start of one window to the start of the next.
  // The default is `length`.
  std::optional<uint64_t> stride = {};
  // The tokens' type, for files that have no header to tell it.
  std::optional<DType> dtype = {};
  FileIo io = {};

  // Adds "labels". A window then reads one token more, as the label of its last
  // token.
  std::optional<LabelOptions> labels = {};
  // The token that ends each document. If it is not given, each window counts
  // as one document.
  std::optional<int64_t> end_of_document = {};
  // Adds "segment_lengths", and gives each batch its Batch::cu_seqlens.
  bool cu_seqlens = false;
  // Adds "source_id": the row's index into Iterator::source_names().
  bool source_ids = false;
  std::optional<ContextParallelOptions> context_parallel = {};
};

// Windows over raw, llm.c, Megatron or .npy files of tokens, as the feature
// "tokens". No window spans two files.
Dataset Tokens(const Paths& paths, const TokensOptions& options);

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_FILES_H_
