#ifndef ISOFEED_SRC_FORMATS_SOURCE_H_
#define ISOFEED_SRC_FORMATS_SOURCE_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/files.h"
#include "src/formats/shard.h"
#include "src/load/record_source.h"

namespace isofeed::internal {

struct OpenedFiles {
  std::shared_ptr<const RecordSource> source;
  FileInfo info;
};

enum class Purpose { kRead, kInspect };

absl::StatusOr<OpenedFiles> OpenFileSource(const Paths& paths,
                                           const std::string& root,
                                           const FilesOptions& options,
                                           Purpose purpose = Purpose::kRead);

// The step of OpenFileSource that parses: it takes uncompressed files with at
// least a byte each, and sets the format in `context.found`.
absl::StatusOr<Shards> OpenShardsOfFiles(const std::vector<FilePtr>& files,
                                         Purpose purpose, OpenContext& context);

absl::StatusOr<std::shared_ptr<const RecordSource>> OpenTokenSource(
    const Paths& paths, const std::string& root, const TokensOptions& options);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_SOURCE_H_
