#ifndef ISOFEED_SRC_FORMATS_COMMON_OPEN_CONTEXT_H_
#define ISOFEED_SRC_FORMATS_COMMON_OPEN_CONTEXT_H_

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "isofeed/pipeline/files.h"
#include "src/store/derived_store.h"
#include "src/store/preparation.h"

namespace isofeed::internal {

// Whether the files are opened for a pipeline, or for Inspect to describe them.
enum class Purpose { kRead, kInspect };

// What the formats share while one source's files are being opened. It lives as
// long as the source, because a source may put off opening a file until that
// file is first read.
struct OpenContext {
  explicit OpenContext(FilesOptions files_options, Preparation place = {})
      : options(std::move(files_options)),
        preparation(std::move(place)),
        store(std::make_shared<DerivedStore>(DerivedStore::Options{
            .cache_dir = options.io.cache_dir,
            .prepared_dir = options.io.prepared_dir,
            .publish =
                preparation.is_explicit && !options.io.prepared_dir.empty(),
            .keep_all = preparation.is_explicit,
            .may_map = options.io.access != FileIo::Access::kRead})),
        found{.options = options} {}

  // The name for the feature of a format that has only one: the user's choice,
  // or else `usual`.
  std::string feature_name(const char* usual = "value") const {
    return options.feature.empty() ? usual : options.feature;
  }

  Progress& progress() const { return *preparation.progress; }

  FilesOptions options;
  Preparation preparation;
  std::shared_ptr<DerivedStore> store;
  Purpose purpose = Purpose::kRead;
  // A hash of all the options that decide what the records are. If it is empty,
  // the source gets no catalog (see src/formats/opening/catalog.h).
  std::optional<Stamp> options_stamp;
  // What Inspect reports. Only the thread that opens the source may write it.
  FileInfo found;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_COMMON_OPEN_CONTEXT_H_
