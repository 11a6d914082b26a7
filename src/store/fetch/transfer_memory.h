#ifndef ISOFEED_SRC_STORE_FETCH_TRANSFER_MEMORY_H_
#define ISOFEED_SRC_STORE_FETCH_TRANSFER_MEMORY_H_

// The buffers that remote bytes are fetched into. Those that are freed are kept
// for later transfers, up to 32 MiB in all. malloc would give them back to the
// kernel, and faulting them in again costs more than the fetching does.

#include <cstddef>
#include <memory>

namespace isofeed::internal {

struct RecycleTransferMemory {
  void operator()(std::byte* bytes) const;

  size_t capacity = 0;
};

using TransferMemory = std::unique_ptr<std::byte[], RecycleTransferMemory>;

// The bytes are uninitialised. Throws std::bad_alloc. Thread-safe.
TransferMemory NewTransferMemory(size_t size);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_FETCH_TRANSFER_MEMORY_H_
