#include "src/formats/shard_list.h"

#include <utility>

#include "src/base/status.h"

namespace isofeed::internal {

ShardList::ShardList(SourceFiles& files, std::shared_ptr<DerivedStore> store)
    : store_(std::move(store)),
      open_(std::move(files.open)),
      shards_(files.parts.size()) {
  uint64_t bytes = 0;
  for (const SourcePart& part : files.parts) {
    starts_.push_back(starts_.back() + part.records);
    bytes = SaturatingSum(bytes, part.bytes);
  }
  // To map a small share of a very large source would gain nothing, and each
  // scattered read would leave many pages with the process.
  const uint64_t budget = Mapping::ByteBudget();
  maps_data_ =
      store_->options().may_map && (!files.shards.empty() || bytes <= budget);
  maps_indexes_ = records() <= budget / 8;
  for (size_t i = 0; i < files.shards.size(); ++i) {
    BringNear(*files.shards[i]);
    shards_[i] = files.shards[i].release();
  }
}

ShardList::~ShardList() {
  for (const auto& shard : shards_) delete shard.load();
}

void ShardList::BringNear(const FileShard& shard) const {
  if (maps_indexes_ && shard.index_file() != nullptr)
    store_->BringNear(*shard.index_file());
  if (!maps_data_) return;
  for (const FilePtr& file : shard.files()) file->Map();
}

// Threads that need one file at once each open it, and all but one drop theirs.
// That is rare, and no lock is then held during I/O or across a fork.
const FileShard& ShardList::Open(size_t part) const {
  absl::StatusOr<ShardPtr> opened = open_(part);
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
  const FileShard* first = nullptr;
  if (!shards_[part].compare_exchange_strong(first, opened->get()))
    return *first;
  return *opened->release();
}

}  // namespace isofeed::internal
