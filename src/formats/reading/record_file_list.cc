#include "src/formats/reading/record_file_list.h"

#include <utility>

#include "src/base/status.h"

namespace isofeed::internal {

RecordFileList::RecordFileList(SourceFiles& files,
                               std::shared_ptr<DerivedStore> store)
    : store_(std::move(store)),
      open_(std::move(files.open)),
      record_files_(files.parts.size()) {
  uint64_t bytes = 0;
  for (const SourcePart& part : files.parts) {
    starts_.push_back(starts_.back() + part.records);
    bytes = SaturatingSum(bytes, part.bytes);
  }
  // To map a small share of a very large source would gain nothing, and each
  // scattered read would leave many pages with the process.
  const uint64_t budget = Mapping::ByteBudget();
  maps_data_ = store_->options().may_map &&
               (!files.record_files.empty() || bytes <= budget);
  maps_indexes_ = records() <= budget / 8;
  for (size_t i = 0; i < files.record_files.size(); ++i) {
    BringNear(*files.record_files[i]);
    record_files_[i] = files.record_files[i].release();
  }
}

RecordFileList::~RecordFileList() {
  for (const auto& record_file : record_files_) delete record_file.load();
}

void RecordFileList::BringNear(const RecordFile& record_file) const {
  if (maps_indexes_ && record_file.index_file() != nullptr)
    store_->BringNear(*record_file.index_file());
  if (!maps_data_) return;
  for (const FilePtr& file : record_file.files()) file->Map();
}

// Threads that need one file at once each open it, and all but one drop theirs.
// That is rare, and no lock is then held during I/O or across a fork.
const RecordFile& RecordFileList::Open(size_t part) const {
  absl::StatusOr<RecordFilePtr> opened = open_(part);
  if (opened.ok() && (*opened)->size() != starts_[part + 1] - starts_[part])
    opened =
        Refused((*opened)->name(), ": had ", starts_[part + 1] - starts_[part],
                " records when it was prepared, but has ", (*opened)->size(),
                "; touch it, so that it is prepared again");
  // A whole file that fails is no bad record, and must not be masked.
  if (absl::IsDataLoss(opened.status()))
    opened = Refused(opened.status().message());
  ThrowIfError(opened.status());
  BringNear(**opened);
  const RecordFile* first = nullptr;
  if (!record_files_[part].compare_exchange_strong(first, opened->get()))
    return *first;
  return *opened->release();
}

}  // namespace isofeed::internal
