#ifndef ISOFEED_SRC_STORE_BLOCK_SUMS_H_
#define ISOFEED_SRC_STORE_BLOCK_SUMS_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace isofeed::internal {

// The files that the library writes have a checksum for each block of this
// size, so that a reader can check just the bytes that it uses.
inline constexpr uint64_t kSumBlockBytes = 4096;

// Of one block, which is short only at a file's end. The block's number is
// added, so that a block in the wrong place fails too.
uint64_t BlockSum(const void* bytes, size_t size, uint64_t block);

inline uint64_t SumBlocksIn(uint64_t bytes) {
  return (bytes + kSumBlockBytes - 1) / kSumBlockBytes;
}

// Works out the checksums of a file as it is written.
class BlockSummer {
 public:
  void Add(std::string_view bytes);
  std::vector<uint64_t> Finish() &&;

 private:
  std::vector<uint64_t> sums_;
  std::string unfinished_block_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_BLOCK_SUMS_H_
