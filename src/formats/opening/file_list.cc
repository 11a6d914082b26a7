#include "src/formats/opening/file_list.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "src/base/features.h"
#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/formats/opening/catalog.h"
#include "src/formats/opening/check_options.h"
#include "src/formats/opening/detect.h"
#include "src/formats/tokens/megatron_header.h"
#include "src/rng/hash.h"

namespace isofeed::internal {

namespace {

uint64_t TotalFileBytes(const std::vector<FilePtr>& files) {
  uint64_t total = 0;
  for (const FilePtr& file : files) total += file->size();
  return total;
}

// The format that all the files show.
absl::StatusOr<const Format*> CommonFormat(const std::vector<FilePtr>& files) {
  std::vector<FileFormat> formats(files.size());
  ISOFEED_RETURN_IF_ERROR(ParallelFor(files.size(), [&](size_t i) {
    ISOFEED_ASSIGN_OR_RETURN(const std::string head, files[i]->Head());
    formats[i] = FormatOfContent(head, files[i]->name());
    return formats[i] == FileFormat::kAuto
               ? UnknownFormatError(head, files[i]->name())
               : absl::OkStatus();
  }));
  for (size_t i = 1; i < files.size(); ++i) {
    if (formats[i] == formats[0]) continue;
    return Invalid(files[i]->name(), " is ", ToString(formats[i]), ", but ",
                   files[0]->name(), " is ", ToString(formats[0]),
                   "; the files of a source must have one format, so narrow "
                   "`paths` with a glob");
  }
  return FindFormat(formats[0]);
}

// The steps from a list of inputs to a source. A source that opens its files on
// first use keeps this for that.
class FileList : public std::enable_shared_from_this<FileList> {
 public:
  FileList(std::vector<InputFile> inputs, const Format* format,
           std::shared_ptr<OpenContext> context)
      : inputs_(std::move(inputs)),
        context_(std::move(context)),
        format_is_given_(format != nullptr),
        lazy_(!inputs_.empty() && KeepsCatalog(inputs_, *context_)) {
    if (format != nullptr) Choose(*format);
  }

  absl::StatusOr<SourceFiles> OpenInputs() {
    std::optional<Catalog> stored;
    if (lazy_) stored = FindCatalog(inputs_, *context_);
    if (stored.has_value()) {
      catalog_ = *std::move(stored);
      if (!format_.has_value()) Choose(*FindFormat(catalog_.format));
      // Prepare goes on, to make again any derived file that has been lost.
      if (context_->preparation.is_explicit)
        ISOFEED_RETURN_IF_ERROR(MendDerivedFiles());
    } else {
      ISOFEED_RETURN_IF_ERROR(OpenAndDecompress());
      ISOFEED_RETURN_IF_ERROR(Count());
      if (lazy_)
        ISOFEED_RETURN_IF_ERROR(StoreCatalog(catalog_, inputs_, *context_));
    }
    return Settle();
  }

  absl::StatusOr<SourceFiles> Adopt(std::vector<FilePtr> files) {
    files_ = std::move(files);
    catalog_.entries.resize(files_.size());
    ISOFEED_RETURN_IF_ERROR(Count());
    return Settle();
  }

 private:
  void Choose(const Format& format) {
    const Format* variant =
        format.variant != nullptr ? format.variant(context_->options) : nullptr;
    format_ = variant != nullptr ? *variant : format;
  }

  const Format* given_format() const {
    return format_is_given_ && format_.has_value() ? &*format_ : nullptr;
  }

  // Runs body(i) for each i below `count`, this task's own share first.
  absl::Status ForEachInTurn(
      size_t count, const std::function<absl::Status(size_t)>& body) const {
    return ParallelFor(count, [&](size_t turn) {
      return body(PieceInTurn(context_->preparation, count, turn));
    });
  }

  // Fills `files_`, and gives each an entry.
  absl::Status OpenAndDecompress() {
    std::vector<FilePtr> files(inputs_.size());
    std::vector<Stamp> stamps(inputs_.size());
    ISOFEED_RETURN_IF_ERROR(ParallelFor(files.size(), [&](size_t i) {
      ISOFEED_ASSIGN_OR_RETURN(files[i], OpenInput(inputs_[i]));
      ISOFEED_ASSIGN_OR_RETURN(stamps[i], StampOf(inputs_[i], *files[i]));
      files[i]->set_stamp(stamps[i]);
      return absl::OkStatus();
    }));
    std::set<std::string_view> listed;
    for (const InputFile& input : inputs_) listed.insert(input.version.path);
    std::vector<bool> twice(files.size());
    for (size_t i = 0; i < files.size(); ++i)
      twice[i] = files[i]->path() != inputs_[i].version.path &&
                 listed.contains(files[i]->path());

    context_->progress().Start("decompressing", Progress::Unit::kBytes,
                               TotalFileBytes(files));
    ISOFEED_RETURN_IF_ERROR(ForEachInTurn(files.size(), [&](size_t i) {
      ISOFEED_ASSIGN_OR_RETURN(
          files[i], Decompressed(files[i], given_format(), *context_));
      return absl::OkStatus();
    }));
    for (size_t i = 0; i < files.size(); ++i) {
      // A Megatron pair whose two files are both listed counts once.
      if (twice[i] || files[i]->size() == 0) continue;
      catalog_.entries.push_back({.input = i, .stamp = stamps[i]});
      files_.push_back(std::move(files[i]));
    }
    if (!files_.empty()) return absl::OkStatus();
    return Invalid(inputs_[0].version.name, ": is empty",
                   inputs_.size() > 1 ? ", as are all the other files" : "",
                   ", so there is no data to read; check `paths`");
  }

  // Fills in the catalog. This is the pass that builds the indexes.
  absl::Status Count() {
    if (!format_.has_value()) {
      ISOFEED_ASSIGN_OR_RETURN(const Format* common, CommonFormat(files_));
      Choose(*common);
    }
    catalog_.format = format_->id;
    ISOFEED_RETURN_IF_ERROR(
        At(CheckOptionsApply(context_->options, *format_), files_[0]->name()));
    if (format_->choose_options != nullptr &&
        context_->purpose == Purpose::kInspect)
      ISOFEED_RETURN_IF_ERROR(format_->choose_options(files_[0], *context_));

    context_->progress().Start("indexing", Progress::Unit::kBytes,
                               TotalFileBytes(files_));
    record_files_.resize(files_.size());
    std::vector<Schema> schemas(files_.size());
    ISOFEED_RETURN_IF_ERROR(ForEachInTurn(files_.size(), [&](size_t i) {
      return format_->open ? CountByOpening(i, schemas[i]) : CountByFormat(i);
    }));
    const size_t model = ModelEntry();
    for (size_t i = model; i < schemas.size(); ++i) {
      if (catalog_.entries[i].records == 0 || schemas[i] == schemas[model])
        continue;
      return Invalid(files_[i]->name(), " holds {", ToString(schemas[i]),
                     "}, but ", files_[model]->name(), " holds {",
                     ToString(schemas[model]),
                     "}; the files of a source must agree, so use a source for "
                     "each and zip them");
    }
    if (lazy_) files_.clear();
    return absl::OkStatus();
  }

  absl::Status CountByOpening(size_t i, Schema& schema) {
    Catalog::Entry& entry = catalog_.entries[i];
    ISOFEED_ASSIGN_OR_RETURN(RecordFilePtr record_file,
                             format_->open(files_[i], *context_));
    schema = record_file->schema();
    entry.records = record_file->size();
    for (const FilePtr& file : record_file->files())
      entry.bytes += file->size();
    if (lazy_) {
      ISOFEED_ASSIGN_OR_RETURN(entry.fingerprint, record_file->Fingerprint());
    } else {
      record_files_[i] = std::move(record_file);
    }
    return absl::OkStatus();
  }

  absl::Status CountByFormat(size_t i) {
    Catalog::Entry& entry = catalog_.entries[i];
    ISOFEED_ASSIGN_OR_RETURN(const FileCounts counts,
                             format_->count(files_[i], *context_));
    entry.records = counts.records;
    entry.bytes = files_[i]->size();
    if (lazy_) {
      ISOFEED_ASSIGN_OR_RETURN(entry.fingerprint, files_[i]->Fingerprint());
    }
    const std::lock_guard lock(named_mutex_);
    for (const auto& [name, count] : counts.named)
      catalog_.named[name] += count;
    return absl::OkStatus();
  }

  absl::Status MendDerivedFiles() const {
    return ForEachInTurn(
        catalog_.entries.size(), [&](size_t i) -> absl::Status {
          ISOFEED_ASSIGN_OR_RETURN(const FilePtr file, FileOf(i));
          return format_->open ? format_->open(file, *context_).status()
                               : format_->count(file, *context_).status();
        });
  }

  // The entry whose schema is the source's: the first that has records.
  size_t ModelEntry() const {
    const auto& entries = catalog_.entries;
    return (std::find_if(
                entries.begin(), entries.end(),
                [](const Catalog::Entry& entry) { return entry.records > 0; }) -
            entries.begin()) %
           entries.size();
  }

  absl::StatusOr<FilePtr> FileOf(size_t i) const {
    if (!lazy_) return files_[i];
    const Catalog::Entry& entry = catalog_.entries[i];
    ISOFEED_ASSIGN_OR_RETURN(const FilePtr file,
                             OpenInput(inputs_[entry.input]));
    file->set_stamp(entry.stamp);
    return Decompressed(file, given_format(), *context_);
  }

  absl::StatusOr<RecordFilePtr> RecordFileOf(size_t i) const {
    ISOFEED_ASSIGN_OR_RETURN(const FilePtr file, FileOf(i));
    return format_->open ? format_->open(file, *context_) : settled_(file);
  }

  SourcePart PartOf(size_t i) const {
    const Catalog::Entry& entry = catalog_.entries[i];
    if (inputs_.empty()) return {files_[i]->name(), entry.records, entry.bytes};
    return {inputs_[entry.input].version.name, entry.records, entry.bytes,
            entry.stamp};
  }

  // Filter caches have always known a file by its path, size and times, and a
  // Megatron pair by those of its .bin.
  uint64_t WithFileVersion(uint64_t version, const InputFile& input) const {
    const bool paired =
        input.partner.has_value() && input.version.path.ends_with(".idx");
    const FileStatus& status = paired ? *input.partner : input.version.status;
    const std::string& path = input.version.path;
    return Mix64(version +
                 HashName(absl::StrCat(
                     paired ? MegatronPartnerOf(path) : path, " ", status.size,
                     " ", status.modified_ns, " ", status.changed_ns)));
  }

  absl::StatusOr<SourceFiles> Settle() {
    const size_t count = catalog_.entries.size();
    context_->found.format = format_->id;
    context_->found.files = count;
    if (!format_->open) {
      CountedFiles counted = {
          {}, catalog_.named, [this](size_t i) { return FileOf(i); }};
      for (size_t i = 0; i < count; ++i) counted.parts.push_back(PartOf(i));
      ISOFEED_ASSIGN_OR_RETURN(settled_, format_->settle(counted, *context_));
    }
    record_files_.resize(count);
    const size_t model = ModelEntry();
    ISOFEED_RETURN_IF_ERROR(ParallelFor(lazy_ ? 1 : count, [&](size_t turn) {
      const size_t i = lazy_ ? model : turn;
      if (record_files_[i] == nullptr) {
        ISOFEED_ASSIGN_OR_RETURN(record_files_[i], RecordFileOf(i));
      }
      return absl::OkStatus();
    }));
    SourceFiles source = {.schema = record_files_[model]->schema()};
    ISOFEED_RETURN_IF_ERROR(
        At(ValidateSchema(source.schema), record_files_[model]->name()));
    if (format_->doubt != nullptr) {
      const File& file = *record_files_[model]->files()[0];
      ISOFEED_ASSIGN_OR_RETURN(const std::string head, file.Head());
      std::string doubt = format_->doubt(head, file.name(), *context_);
      if (!doubt.empty()) WarnOfSource(*context_, std::move(doubt));
    }

    std::vector<size_t> entry_of_part;
    uint64_t version = 0;
    for (size_t i = 0; i < count; ++i) {
      const Catalog::Entry& entry = catalog_.entries[i];
      if (entry.records == 0) continue;
      source.parts.push_back(PartOf(i));
      if (!inputs_.empty())
        version = WithFileVersion(version, inputs_[entry.input]);
      if (lazy_) {
        entry_of_part.push_back(i);
        source.fingerprints.push_back(entry.fingerprint);
      } else {
        source.record_files.push_back(std::move(record_files_[i]));
      }
    }
    record_files_.clear();
    source.version_for_filter_cache = version;
    if (lazy_) {
      source.open = [self = shared_from_this(), entry_of_part](size_t part) {
        return self->RecordFileOf(entry_of_part[part]);
      };
    }
    return source;
  }

  const std::vector<InputFile> inputs_;
  const std::shared_ptr<OpenContext> context_;
  const bool format_is_given_;
  // Whether there is a catalog, and files are opened on their first use.
  const bool lazy_;
  std::optional<Format> format_;
  Catalog catalog_;
  // Guards `catalog_.named` while files are counted in parallel. After that it
  // is read without the lock.
  std::mutex named_mutex_;
  // For each entry, as far as they have been opened.
  std::vector<FilePtr> files_;
  std::vector<RecordFilePtr> record_files_;
  RecordFileOpener settled_;
};

}  // namespace

absl::StatusOr<SourceFiles> OpenFileList(
    std::vector<InputFile> inputs, const Format* format,
    const std::shared_ptr<OpenContext>& context) {
  return std::make_shared<FileList>(std::move(inputs), format, context)
      ->OpenInputs();
}

absl::StatusOr<SourceFiles> OpenFileList(
    std::vector<FilePtr> files, const Format* format,
    const std::shared_ptr<OpenContext>& context) {
  return FileList({}, format, context).Adopt(std::move(files));
}

}  // namespace isofeed::internal
