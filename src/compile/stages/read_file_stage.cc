#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/base/task_hints.h"
#include "src/compile/stage_table.h"
#include "src/formats/common/record_file.h"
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
        suffix_(std::move(suffix)),
        is_remote_(FileSystemOf(folder).is_remote()) {}

  void Apply(LoadContext& context, absl::Span<const RowRef> rows, Columns in,
             RowSink& out) const override {
    const bool size_only = context.lengths_only();
    std::vector<absl::StatusOr<FilePtr>> fetched(is_remote_ ? rows.size() : 0);
    if (is_remote_) FetchAll(in, size_only, out, fetched);
    for (size_t row = 0; row < rows.size(); ++row) {
      if (out.failed(row)) continue;
      const absl::Status status = Guarded([&]() -> absl::Status {
        ISOFEED_ASSIGN_OR_RETURN(
            const FilePtr file,
            is_remote_ ? fetched[row] : OpenFileNamed(TextOf(in[0][row])));
        if (!size_only) return PutWholeFile(*file, row, 0, out);
        out.Borrow(row, 0, nullptr, file->size());
        return absl::OkStatus();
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

  absl::StatusOr<FilePtr> OpenFileNamed(std::string_view text) const {
    ISOFEED_ASSIGN_OR_RETURN(const std::string inside, PathInFolder(text));
    const std::string path = folder_ + inside;
    const absl::StatusOr<FileStatus> status = StatusOfFile(path, path);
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
    return File::Open({path, path, *status});
  }

  // Each remote file takes two round trips, so those of many rows overlap.
  void FetchAll(Columns in, bool size_only, const RowSink& out,
                std::vector<absl::StatusOr<FilePtr>>& files) const {
    AskForManyRows();
    const ThreadLimitScope more_threads_only_while_waiting(1);
    const absl::Status stopped =
        ParallelForFiles(files.size(), [&](size_t row) -> absl::Status {
          if (out.failed(row)) return absl::OkStatus();
          absl::StatusOr<FilePtr> file = OpenFileNamed(TextOf(in[0][row]));
          if (file.ok() && !size_only) {
            const absl::Status read = out.SizeOfCell(row, 0) == kOnlyHeadWanted
                                          ? (*file)->Head().status()
                                          : (*file)->Load();
            if (!read.ok()) file = read;
          }
          files[row] = file;
          // After an outage, each further row would wait for its own deadline.
          return absl::IsUnavailable(file.status()) ? file.status()
                                                    : absl::OkStatus();
        });
    if (!stopped.ok()) std::ranges::fill(files, stopped);
  }

  // Both end in a slash. The second is for comparing with absolute paths.
  std::string folder_;
  std::string plain_folder_;
  std::string suffix_;
  bool is_remote_;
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
