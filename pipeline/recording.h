#ifndef ISOFEED_PIPELINE_RECORDING_H_
#define ISOFEED_PIPELINE_RECORDING_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "isofeed/pipeline/position.h"

namespace isofeed {

class Dataset;
struct Bindings;

namespace internal {
class Access;
class RecordingFile;
}  // namespace internal

// The order of a run, stored row by row. IterateOptions::record_to writes one,
// and IterateOptions::replay delivers it again. Thread-safe and cheap to copy.
class Recording {
 public:
  static absl::StatusOr<Recording> Open(const std::string& path);

  // Joins the recordings of a job's replicas into one at `path`. If their
  // writers were cut off, the result ends at the last step that has all its
  // rows, and is not complete(). If Merge or FromIndices fails, the file at
  // `path` stays as it was.
  static absl::StatusOr<Recording> Merge(const std::vector<Recording>& parts,
                                         const std::string& path);

  // Makes a recording of another loader's order. `indices` becomes one epoch of
  // `dataset`, in batches of the dataset's size. With one source, an index is a
  // record number. With several, it is a row of the dataset, which must then
  // not be shuffled, repeated or mixed.
  static absl::StatusOr<Recording> FromIndices(
      const Dataset& dataset, absl::Span<const uint64_t> indices,
      const std::string& path);

  // Returns the pipeline that was recorded. Its files are looked for in
  // `data_root`, if that is given. Otherwise they are looked for at their
  // original paths, and where they would be if they had moved with the
  // recording.
  absl::StatusOr<Dataset> LoadDataset() const;
  absl::StatusOr<Dataset> LoadDataset(const Bindings& bindings,
                                      const std::string& data_root = "") const;

  uint64_t steps() const;
  // False if the recording's writer was cut off. A replay then delivers the
  // steps that are whole, and after them fails in place of ending.
  bool complete() const;

 private:
  friend class internal::Access;
  explicit Recording(std::shared_ptr<const internal::RecordingFile> file)
      : file_(std::move(file)) {}

  std::shared_ptr<const internal::RecordingFile> file_;
};

struct Difference {
  Position position = {};
  // The row's number in the global batch. It is nullopt if only one recording
  // has the step.
  std::optional<uint64_t> row = {};
  // One line that names the place, and the records on each side.
  std::string description = {};
};

// Returns the first place at which two recordings' orders differ, or nullopt if
// they are the same.
absl::StatusOr<std::optional<Difference>> FirstDifference(const Recording& a,
                                                          const Recording& b);

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_RECORDING_H_
