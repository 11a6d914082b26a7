#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "src/base/log.h"
#include "src/formats/arrays/fixed_length.h"
#include "src/formats/arrays/idx.h"
#include "src/formats/arrays/npy.h"
#include "src/formats/arrays/npz.h"
#include "src/formats/folders/class_folders.h"
#include "src/formats/folders/whole_files.h"
#include "src/formats/format.h"
#include "src/formats/mds/mds.h"
#include "src/formats/snapshot/snapshot_reader.h"
#include "src/formats/tables/table_formats.h"
#include "src/formats/text/lines.h"
#include "src/formats/tfrecord/tfrecord.h"
#include "src/formats/tokens/megatron.h"
#include "src/formats/webdataset/webdataset.h"

namespace isofeed {

namespace internal {

absl::Span<const Format> AllFormats() {
  // Those with checksums come first, because a length or a path in them can
  // look like any other format's mark. Text comes last, because much else
  // passes for it.
  static const auto& formats = *new std::vector<Format>{
      TfRecordFormat(), WebDatasetFormat(),  NpyFormat(),
      ParquetFormat(),  ArrowFormat(),       MdsFormat(),
      MegatronFormat(), NpzFormat(),         IdxFormat(),
      CsvFormat(),      TsvFormat(),         JsonlFormat(),
      LinesFormat(),    FixedLengthFormat(), ClassFoldersFormat(),
      SnapshotFormat(), WholeFilesFormat(),  ParallelFoldersFormat(),
  };
  return formats;
}

const Format* FindFormat(FileFormat id) {
  for (const Format& format : AllFormats()) {
    if (format.id == id) return &format;
  }
  return nullptr;
}

void WarnOfSource(OpenContext& context, std::string message) {
  if (context.purpose == Purpose::kInspect) {
    context.found.notes.push_back(std::move(message));
  } else {
    LogWarning(message);
  }
}

}  // namespace internal

std::string ToString(FileFormat format) {
  if (format == FileFormat::kAuto) return "auto";
  const internal::Format* found = internal::FindFormat(format);
  return found != nullptr ? found->name
                          : absl::StrCat(static_cast<int>(format));
}

}  // namespace isofeed
