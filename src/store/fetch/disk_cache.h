#ifndef ISOFEED_SRC_STORE_FETCH_DISK_CACHE_H_
#define ISOFEED_SRC_STORE_FETCH_DISK_CACHE_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "src/base/descriptor.h"
#include "src/store/fetch/disk_space.h"
#include "src/store/fetch/offset_range.h"
#include "src/store/stamp.h"

namespace isofeed::internal {

// No range of the cache crosses a multiple of this. Each such region of an
// object has a subfolder, so one short listing finds all that overlaps a range.
inline constexpr uint64_t kCacheRegionBytes = uint64_t{16} << 20;

// Ranges of remote objects on a local disk, shared by processes that may die at
// any moment. An entry is a file HASH/BEGIN-END, which holds the bytes and then
// a checksum for each block of them. Any fault counts as a miss. Thread-safe.
class DiskCache {
 public:
  // A range of one version of one object, and the memory for its bytes.
  struct Request {
    Stamp object;
    OffsetRange range;
    std::byte* bytes;
    // When it will last be needed, on the real-time clock.
    int64_t needed_ns;
  };

  // Room for an entry, which tells other processes that its bytes are on their
  // way. It is given up if it is destroyed before Commit.
  class Claim {
   public:
    Claim() = default;
    Claim(Claim&&) = default;
    Claim& operator=(Claim&&) = default;
    ~Claim();

    bool held() const { return file_.get() >= 0; }

   private:
    friend class DiskCache;
    std::string path_;
    OwnedDescriptor file_;
  };

  DiskCache(const std::string& folder, uint64_t limit)
      : folder_(folder), space_(folder, limit) {}

  // Reads what the cache has of the two ends of the range, and narrows
  // `request` to the rest. It waits a while for bytes that another process is
  // fetching. If any are left, it tries to claim them.
  Claim ReadOrClaim(Request& request);

  // Stores the bytes that ReadOrClaim left, now that they have been fetched.
  void Commit(const Request& request, Claim claim);

 private:
  std::string SubfolderOf(const Request& request) const;
  std::string PathOf(const Request& request, OffsetRange entry) const;
  // Returns whether another process is fetching an end of what is left.
  bool ReadEnds(Request& request) const;
  bool ReadFromEntry(const Request& request, OffsetRange entry) const;
  Claim TryClaim(const Request& request);

  const std::string folder_;
  DiskSpace space_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_FETCH_DISK_CACHE_H_
