#ifndef ISOFEED_SRC_FORMATS_TABLES_GROUP_CACHE_H_
#define ISOFEED_SRC_FORMATS_TABLES_GROUP_CACHE_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "src/formats/tables/table.h"
#include "src/store/block_cache.h"

namespace isofeed::internal {

// Where one source keeps its decoded row groups and its parsed footers. Sources
// with no budget of their own share one cache. Thread-safe.
class GroupCache {
 public:
  // What became of the groups that have left the cache.
  struct Usage {
    std::atomic<uint64_t> groups = 0;
    std::atomic<uint64_t> rows = 0;
    std::atomic<uint64_t> bytes = 0;
    std::atomic<uint64_t> rows_read = 0;
  };

  // The wanted columns of one row group.
  class Group final : public BlockCache::Block {
   public:
    Group(absl::Status damage, DecodedGroup decoded, uint64_t rows,
          std::shared_ptr<Usage> usage);
    ~Group() override;

    // It is kept, so that a damaged group is not decoded again for each row.
    const absl::Status& damage() const { return damage_; }
    const DecodedGroup& decoded() const { return decoded_; }
    uint64_t bytes() const override { return bytes_; }
    // Returns whether as many rows have now been read as the group has.
    bool CountRead(uint64_t rows) const {
      return rows_read_.fetch_add(rows, std::memory_order_relaxed) + rows >=
             rows_;
    }

   private:
    const absl::Status damage_;
    const DecodedGroup decoded_;
    const uint64_t rows_;
    const std::shared_ptr<Usage> usage_;
    uint64_t bytes_;
    mutable std::atomic<uint64_t> rows_read_ = 0;
  };

  // `source` and `records` are for the warning.
  GroupCache(uint64_t budget_bytes, std::string source, uint64_t records);

  ForkSafeBlockCache& groups() const { return *groups_; }
  static ForkSafeBlockCache& footers();

  // Makes the cache's entry for a group that has just been decoded. It warns,
  // once, if groups are leaving the cache when few of their rows have been
  // read.
  BlockCache::Pin NewGroup(absl::Status damage, DecodedGroup decoded,
                           uint64_t rows);

  // How many groups may be decoded before they are needed.
  uint64_t GroupsAhead() const;

 private:
  void WarnIfWasteful();

  const std::unique_ptr<ForkSafeBlockCache> own_groups_;
  ForkSafeBlockCache* const groups_;
  const std::string source_;
  const uint64_t records_;
  const std::shared_ptr<Usage> usage_ = std::make_shared<Usage>();
  std::atomic<uint64_t> last_group_bytes_ = 0;
  std::atomic<bool> warned_ = false;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_GROUP_CACHE_H_
