#include "src/store/http/connections.h"

#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <condition_variable>
#include <map>
#include <mutex>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "src/base/fork.h"
#include "src/base/interrupt.h"
#include "src/base/status.h"

namespace isofeed::internal::http {

namespace {

constexpr double kMostRepeatsInHand = 16;

struct ServerState {
  // The channel that was used last comes last, as its connection is warmest.
  std::vector<std::unique_ptr<Channel>> idle;
  // A moving mean for each class of sizes, or zero.
  std::array<Seconds, 33> usual_time = {};
  double repeats_in_hand = kMostRepeatsInHand;
  bool has_answered = false;
};

struct ServerTable {
  std::mutex mutex;
  std::condition_variable returned;
  std::map<std::string, ServerState> by_origin ABSL_GUARDED_BY(mutex);
  size_t channels ABSL_GUARDED_BY(mutex) = 0;
};

// Sizes in one class differ by a factor of four at most, or are all so small
// that the time is the latency.
size_t ClassOfSize(uint64_t bytes) {
  return (std::bit_width(bytes >> 16) + 1) / 2;
}

// A channel takes three descriptors, and all together may take half of them.
size_t MostChannels() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<rlim_t>(limit.rlim_cur / 6, 1, 4096);
}

std::unique_ptr<Channel> TakeIdle(ServerState& server) {
  if (server.idle.empty()) return nullptr;
  std::unique_ptr<Channel> channel = std::move(server.idle.back());
  server.idle.pop_back();
  return channel;
}

}  // namespace

Channel::~Channel() {
  for (CURL* const handle : handles) Curl().easy_cleanup(handle);
  if (multi != nullptr) Curl().multi_cleanup(multi);
}

void ReturnToPool::operator()(Channel* channel) const {
  ServerTable& table = PerProcess<ServerTable>();
  const std::lock_guard lock(table.mutex);
  table.by_origin[channel->origin].idle.emplace_back(channel);
  table.returned.notify_one();
}

absl::StatusOr<BorrowedChannel> BorrowChannel(const std::string& origin) {
  ServerTable& table = PerProcess<ServerTable>();
  std::unique_ptr<Channel> evicted;
  while (true) {
    ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
    std::unique_lock lock(table.mutex);
    if (auto channel = TakeIdle(table.by_origin[origin]))
      return BorrowedChannel(channel.release());
    if (table.channels < MostChannels()) {
      ++table.channels;
      break;
    }
    for (auto& [other, server] : table.by_origin) {
      if (evicted == nullptr) evicted = TakeIdle(server);
    }
    if (evicted != nullptr) break;
    table.returned.wait_for(lock, std::chrono::milliseconds(10));
  }
  BorrowedChannel channel(new Channel);
  channel->origin = origin;
  return channel;
}

void NoteAnswer(const std::string& origin, uint64_t bytes, Seconds took) {
  ServerTable& table = PerProcess<ServerTable>();
  const std::lock_guard lock(table.mutex);
  ServerState& server = table.by_origin[origin];
  server.has_answered = true;
  server.repeats_in_hand =
      std::min(kMostRepeatsInHand, server.repeats_in_hand + 0.05);
  Seconds& usual = server.usual_time[ClassOfSize(bytes)];
  usual = usual == Seconds::zero() ? took : usual + (took - usual) / 16;
}

bool HasEverAnswered(const std::string& origin) {
  ServerTable& table = PerProcess<ServerTable>();
  const std::lock_guard lock(table.mutex);
  return table.by_origin[origin].has_answered;
}

Seconds UnusualTime(const std::string& origin, uint64_t bytes) {
  constexpr double kSlowBytesEachSecond = 10e6;
  // Below this, the delay may well be this machine's own.
  constexpr Seconds kShortest(0.15);
  ServerTable& table = PerProcess<ServerTable>();
  const std::lock_guard lock(table.mutex);
  const Seconds usual = table.by_origin[origin].usual_time[ClassOfSize(bytes)];
  if (usual == Seconds::zero())
    return Seconds(1 + static_cast<double>(bytes) / kSlowBytesEachSecond);
  return std::max(kShortest, 4 * usual);
}

bool MayRepeat(const std::string& origin) {
  ServerTable& table = PerProcess<ServerTable>();
  const std::lock_guard lock(table.mutex);
  double& in_hand = table.by_origin[origin].repeats_in_hand;
  if (in_hand < 1) return false;
  in_hand -= 1;
  return true;
}

}  // namespace isofeed::internal::http
