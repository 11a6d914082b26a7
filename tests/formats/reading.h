#ifndef ISOFEED_TESTS_FORMATS_READING_H_
#define ISOFEED_TESTS_FORMATS_READING_H_

#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "isofeed/pipeline/files.h"
#include "src/load/record_source.h"
#include "tests/support/status.h"
#include "tests/support/temp_dir.h"

namespace isofeed {

using SourcePtr = std::shared_ptr<const internal::RecordSource>;
using Strings = std::vector<std::string>;

// What a source gave for some records.
struct Loaded {
  // By feature, then by row. A row that failed is empty.
  std::vector<Strings> cells;
  std::vector<absl::Status> status;
};

Loaded Load(const internal::RecordSource& source,
            const std::vector<uint64_t>& records);
Loaded LoadAll(const internal::RecordSource& source);

// One feature of every record. A row that fails, fails the test.
Strings Column(const SourcePtr& source, const std::string& feature = "");

// As the index gives them, if it does.
std::optional<std::vector<uint32_t>> LengthsOf(const SourcePtr& source,
                                               size_t feature);

// A test with a folder for data, and a cache of its own.
class FilesTest : public testing::Test {
 protected:
  absl::StatusOr<SourcePtr> TryOpen(const Paths& paths,
                                    FilesOptions options = {}) const;
  absl::StatusOr<SourcePtr> TryTokens(const Paths& paths,
                                      TokensOptions options) const;

  // These throw on an error, which fails the test.
  SourcePtr Open(const Paths& paths, const FilesOptions& options = {}) const;
  SourcePtr OpenTokens(const Paths& paths, const TokensOptions& options) const;

  // The error from opening a file of these bytes.
  std::string Refusal(const std::string& name, const std::string& bytes,
                      const FilesOptions& options = {}) const;

  // What opening the source logs.
  std::string Warnings(const Paths& paths,
                       const FilesOptions& options = {}) const;

  TempDir dir_;
  TempDir cache_;
};

inline const FileIo kUnmapped = {.access = FileIo::Access::kRead};

}  // namespace isofeed

#endif  // ISOFEED_TESTS_FORMATS_READING_H_
