#include "src/formats/tables/group_cache.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "src/base/log.h"
#include "src/base/machine.h"

namespace isofeed::internal {

namespace {

// Even a budget that is smaller than one group must let a file be read in
// order, with batches in flight on both sides of a group's end.
constexpr size_t kFewestGroups = 2;

// A window's blocks may each straddle two groups, and two windows are in use
// where one ends. Decoding ahead keeps to the same share.
constexpr uint64_t kCacheShareOfWindow = 4;

ForkSafeBlockCache& SharedGroups() {
  static auto& cache =
      *new ForkSafeBlockCache(AvailableMemory() / 8, kFewestGroups);
  return cache;
}

}  // namespace

GroupCache::Group::Group(absl::Status damage, DecodedGroup decoded,
                         uint64_t rows, std::shared_ptr<Usage> usage)
    : damage_(std::move(damage)),
      decoded_(std::move(decoded)),
      rows_(rows),
      usage_(std::move(usage)),
      bytes_(sizeof(*this) + decoded_.owned_bytes) {
  constexpr uint64_t kBookkeepingBytes = 256;
  for (const auto& runs : decoded_.columns) {
    for (const Cells& cells : runs)
      bytes_ += kBookkeepingBytes + 8 * cells.offsets.size() +
                cells.states.size() + cells.null_values.size() / 8;
  }
}

GroupCache::Group::~Group() {
  usage_->rows_read += rows_read_;
  usage_->rows += rows_;
  usage_->bytes += bytes_;
  ++usage_->groups;
}

GroupCache::GroupCache(uint64_t budget_bytes, std::string source,
                       uint64_t records)
    : own_groups_(budget_bytes == 0 ? nullptr
                                    : std::make_unique<ForkSafeBlockCache>(
                                          budget_bytes, kFewestGroups)),
      groups_(budget_bytes == 0 ? &SharedGroups() : own_groups_.get()),
      source_(std::move(source)),
      records_(records) {}

ForkSafeBlockCache& GroupCache::footers() {
  static auto& cache =
      *new ForkSafeBlockCache(AvailableMemory() / 64, kFewestGroups);
  return cache;
}

BlockCache::Pin GroupCache::NewGroup(absl::Status damage, DecodedGroup decoded,
                                     uint64_t rows) {
  auto group = std::make_shared<const Group>(std::move(damage),
                                             std::move(decoded), rows, usage_);
  last_group_bytes_ = group->bytes();
  WarnIfWasteful();
  return group;
}

uint64_t GroupCache::GroupsAhead() const {
  const uint64_t bytes = last_group_bytes_;
  if (bytes == 0) return 0;
  return std::min<uint64_t>(groups_->budget() / kCacheShareOfWindow / bytes,
                            AvailableCores());
}

void GroupCache::WarnIfWasteful() {
  constexpr uint64_t kFewestToJudge = 16;
  const uint64_t groups = usage_->groups;
  if (groups < kFewestToJudge || warned_) return;
  const uint64_t rows = usage_->rows / groups;
  const uint64_t bytes = usage_->bytes / groups;
  const uint64_t rows_read = usage_->rows_read / groups;
  // Each of many replicas reads only its share of a group, even in a good
  // order.
  const bool wasteful =
      rows_read < rows / 8 && (rows_read < 8 || rows_read < rows / 128);
  if (!wasteful || warned_.exchange(true)) return;
  const uint64_t window =
      std::max<uint64_t>(groups_->budget() / kCacheShareOfWindow / bytes, 1);
  // The eighth more allows for groups that are larger than those seen so far.
  const uint64_t all_bytes = (records_ / rows + 1) * (bytes + bytes / 8);
  LogWarning(absl::StrCat(
      source_, ": reading is slow, because row groups of about ", rows,
      " rows are decoded for about ", std::max<uint64_t>(rows_read, 1),
      " of their rows, and leave the cache of ", groups_->budget(),
      " bytes before the rest are needed; shuffle with `shuffle { block: ",
      rows, " window: ", rows * window,
      " }`, or set `io { block_cache_bytes: ", all_bytes,
      " }` to hold them all, or put a `snapshot` stage before the shuffle"));
}

}  // namespace isofeed::internal
