#include "src/store/block_sums.h"

#include <xxhash.h>

#include <utility>

namespace isofeed::internal {

uint64_t BlockSum(const void* bytes, size_t size, uint64_t block) {
  return XXH3_64bits(bytes, size) + block;
}

void BlockSummer::Add(std::string_view bytes) {
  while (!bytes.empty()) {
    std::string_view block =
        bytes.substr(0, kSumBlockBytes - unfinished_block_.size());
    bytes.remove_prefix(block.size());
    if (block.size() < kSumBlockBytes) block = unfinished_block_ += block;
    if (block.size() < kSumBlockBytes) return;
    sums_.push_back(BlockSum(block.data(), block.size(), sums_.size()));
    unfinished_block_.clear();
  }
}

std::vector<uint64_t> BlockSummer::Finish() && {
  if (!unfinished_block_.empty())
    sums_.push_back(BlockSum(unfinished_block_.data(), unfinished_block_.size(),
                             sums_.size()));
  return std::move(sums_);
}

}  // namespace isofeed::internal
