#ifndef ISOFEED_SRC_STORE_HTTP_CONNECTIONS_H_
#define ISOFEED_SRC_STORE_HTTP_CONNECTIONS_H_

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "src/store/http/curl_library.h"

namespace isofeed::internal::http {

using Seconds = std::chrono::duration<double>;

// The most copies of one request that are in flight at once.
inline constexpr size_t kMostCopies = 3;

// What one thread needs to talk to one server. It keeps its connections open
// from one request to the next.
struct Channel {
  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  std::string origin;
  CURLM* multi = nullptr;
  // Null until they are needed.
  std::array<CURL*, kMostCopies> handles = {};
};

struct ReturnToPool {
  void operator()(Channel* channel) const;
};
using BorrowedChannel = std::unique_ptr<Channel, ReturnToPool>;

// Waits if the process has no descriptors to spare for another. A child of fork
// never gets one of its parent's.
absl::StatusOr<BorrowedChannel> BorrowChannel(const std::string& origin);

// The rest is what this process has learnt of each server.

// Notes that a request for so many bytes was answered in this time.
void NoteAnswer(const std::string& origin, uint64_t bytes, Seconds took);

bool HasEverAnswered(const std::string& origin);

// After this long, a request for so many bytes is unusually slow.
Seconds UnusualTime(const std::string& origin, uint64_t bytes);

// Takes from an allowance that lets about one request in twenty be repeated, so
// that a server that is slow for all does not get twice the load.
bool MayRepeat(const std::string& origin);

}  // namespace isofeed::internal::http

#endif  // ISOFEED_SRC_STORE_HTTP_CONNECTIONS_H_
