#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "src/base/status.h"
#include "src/compile/stage_table.h"
#include "src/formats/shard.h"
#include "src/load/byte_cells.h"
#include "src/load/transform.h"
#include "src/store/bytes.h"
#include "src/store/file.h"

namespace isofeed::internal {
namespace {

// Works out "." and ".." by the text alone, and leaves a scheme as it is.
std::string WithoutDots(const std::string& path) {
  const size_t start = HasKnownScheme(path) ? path.find("://") + 3 : 0;
  return path.substr(0, start) +
         std::filesystem::path(path.substr(start)).lexically_normal().string();
}

class ReadFileTransform final : public Transform {
 public:
  // Requires an absolute folder.
  ReadFileTransform(const std::string& folder, std::string suffix)
      : folder_(JoinPath(folder, "")),
        plain_folder_(WithoutDots(folder_)),
        suffix_(std::move(suffix)) {}

  void Apply(LoadContext& context, absl::Span<const RowRef> rows, Columns in,
             RowSink& out) const override {
    for (size_t row = 0; row < rows.size(); ++row) {
      if (out.failed(row)) continue;
      const absl::Status status = Guarded([&] {
        return ReadRow(TextOf(in[0][row]), context.lengths_only(), row, out);
      });
      if (!status.ok()) out.Fail(row, At(status, "read_file"));
    }
  }

 private:
  // The path that a row names, from the folder on. No ".." is left in it, so
  // none can step out of a folder that a link has led into.
  absl::StatusOr<std::string> PathInFolder(std::string_view text) const {
    constexpr size_t kLongestPath = 4096;
    if (text.empty())
      return Damaged(
          "the path is empty; leave such rows out with a filter that asks for "
          "a length of at least 1, before this stage");
    if (text.size() > kLongestPath || text.find('\0') != std::string_view::npos)
      return Damaged(QuoteBytes(text),
                     " is not a path; name the feature that holds the paths");
    const std::string given = std::string(text) + suffix_;
    std::string path = WithoutDots(given);
    if (path.starts_with(plain_folder_)) {
      path.erase(0, plain_folder_.size());
    } else if (path.starts_with('/') || path.starts_with("../") ||
               path == ".." || given.find("://") != std::string::npos) {
      return Invalid("the path ", QuoteBytes(given), " leads out of ",
                     plain_folder_,
                     "; give a `folder` that holds all the files, with paths "
                     "that start there");
    }
    return path;
  }

  absl::Status ReadRow(std::string_view text, bool size_only, size_t row,
                       RowSink& out) const {
    ISOFEED_ASSIGN_OR_RETURN(const std::string inside, PathInFolder(text));
    const std::string path = folder_ + inside;
    const absl::StatusOr<FileStatus> status = FileSystemOf(path).Stat(path);
    // A file can go missing on one machine alone, so this cannot be masked.
    if (absl::IsNotFound(status.status()))
      return absl::NotFoundError(absl::StrCat(
          path,
          ": there is no such file; correct `folder` or `suffix`, restore the "
          "file, or leave its row out with a filter before this stage"));
    ISOFEED_RETURN_IF_ERROR(status.status());
    if (status->kind != FileStatus::Kind::kFile)
      return Refused(path, ": is not a regular file; correct its row");
    if (status->size > kMaxRecordBytes)
      return Refused(path, ": has ", status->size,
                     " bytes, over the limit of 1 GiB; split it");
    if (size_only) {
      out.Borrow(row, 0, nullptr, status->size);
      return absl::OkStatus();
    }
    ISOFEED_ASSIGN_OR_RETURN(const FilePtr file,
                             File::Open({path, path, *status}));
    return PutWholeFile(*file, row, 0, out);
  }

  // Both end in a slash. The second is for comparing with absolute paths.
  std::string folder_;
  std::string plain_folder_;
  std::string suffix_;
};

absl::StatusOr<std::string> FolderToReadFrom(const proto::ReadFile& spec) {
  if (spec.folder().empty())
    return Invalid(
        "it has no `folder`; give the one where the paths start, which they "
        "may not leave");
  std::error_code ignored;
  const std::string folder = JoinPath(std::filesystem::current_path(ignored),
                                      JoinPath(spec.root(), spec.folder()));
  const absl::StatusOr<FileStatus> status = FileSystemOf(folder).Stat(folder);
  if (!status.ok() && !absl::IsNotFound(status.status()))
    return status.status();
  if (!status.ok() || status->kind != FileStatus::Kind::kFolder)
    return Invalid(folder,
                   ": there is no such folder; give the `folder` where the "
                   "paths start");
  return folder;
}

}  // namespace

absl::Status CompileReadFile(const proto::Stage& stage, Compiler& /*compiler*/,
                             Chain& chain) {
  const proto::ReadFile& spec = stage.read_file();
  ISOFEED_RETURN_IF_ERROR(chain.Settle());
  const Schema schema = chain.schema();
  ISOFEED_ASSIGN_OR_RETURN(
      const size_t paths,
      FindBytes(schema, spec.feature(),
                "a path; name the feature that holds the paths"));
  ISOFEED_ASSIGN_OR_RETURN(const std::string folder, FolderToReadFrom(spec));
  const std::string output =
      spec.output().empty() ? schema[paths].name : spec.output();
  chain.pad_values.erase(output);
  ISOFEED_ASSIGN_OR_RETURN(
      chain.branch.loader,
      MakeTransformLoader(
          chain.branch.loader, {paths}, {{output, DType::kUint8, {kVariable}}},
          std::make_unique<ReadFileTransform>(folder, spec.suffix())));
  return absl::OkStatus();
}

}  // namespace isofeed::internal

namespace isofeed {

Dataset Dataset::ReadFile(const std::string& feature, const std::string& folder,
                          const ReadFileOptions& options) const {
  proto::Stage stage;
  proto::ReadFile& spec = *stage.mutable_read_file();
  spec.set_feature(feature);
  spec.set_folder(folder);
  std::error_code ignored;
  if (!folder.starts_with('/'))
    spec.set_root(std::filesystem::current_path(ignored).string());
  spec.set_output(options.output);
  spec.set_suffix(options.suffix);
  spec.set_version(options.version);
  return internal::DatasetAccess::Append(*this, std::move(stage));
}

}  // namespace isofeed
