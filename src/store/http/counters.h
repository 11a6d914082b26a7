#ifndef ISOFEED_SRC_STORE_HTTP_COUNTERS_H_
#define ISOFEED_SRC_STORE_HTTP_COUNTERS_H_

#include <atomic>
#include <cstdint>

namespace isofeed::internal::http {

// What the remote file systems have done since the program started.
struct Counters {
  // Each attempt and each copy counts.
  std::atomic<uint64_t> requests = 0;
  // Attempts that followed a fault.
  std::atomic<uint64_t> retries = 0;
  // Copies of requests that were unusually slow.
  std::atomic<uint64_t> repeats = 0;
  std::atomic<uint64_t> connections = 0;
  // Of the replies' bodies.
  std::atomic<uint64_t> bytes_received = 0;
};

inline Counters& Totals() {
  static Counters totals;
  return totals;
}

}  // namespace isofeed::internal::http

#endif  // ISOFEED_SRC_STORE_HTTP_COUNTERS_H_
