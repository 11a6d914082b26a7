#include "src/cli/stop_signals.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "src/base/clock.h"

namespace isofeed::cli {

namespace {

std::atomic<int> first_stop_signal = 0;
std::atomic<int64_t> first_stop_time = 0;

void RaiseUnhandled(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// Launchers often deliver one request twice, so a quick repeat means nothing.
void NoteStopSignal(int signal) {
  constexpr int64_t kSecond = 1'000'000'000;
  const int64_t now = internal::ClockNanoseconds();
  if (int64_t first = 0; first_stop_time.compare_exchange_strong(first, now)) {
    first_stop_signal = signal;
  } else if (signal == SIGINT && now - first > kSecond) {
    RaiseUnhandled(signal);
  }
}

}  // namespace

StopSignals::StopSignals(const Ranks& ranks) : ranks_(ranks) {
  for (const int signal : {SIGTERM, SIGINT}) {
    struct sigaction action = {};
    // A shell's background jobs are meant to ignore Ctrl-C.
    if (sigaction(signal, nullptr, &action) != 0 ||
        action.sa_handler == SIG_IGN)
      continue;
    action.sa_handler = NoteStopSignal;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

bool StopSignals::ShouldStop(Iterator& iterator) {
  constexpr double kPollSeconds = 0.05;
  if (ranks_.joined()) return RanksVoteToStop(iterator.steps());
  while (first_stop_signal == 0) {
    if (iterator.Ready(kPollSeconds)) return false;
  }
  return true;
}

bool StopSignals::RanksVoteToStop(uint64_t step) {
  constexpr uint64_t kMicrosecondsBetweenVotes = 100'000;
  if (step < next_vote_) return false;
  const auto now = std::chrono::steady_clock::now();
  const auto elapsed = std::chrono::duration_cast<std::chrono::microseconds>(
      now - std::exchange(last_vote_, now));
  std::array<uint64_t, 2> votes = {first_stop_signal != 0,
                                   static_cast<uint64_t>(elapsed.count())};
  ranks_.KeepLargest(absl::MakeSpan(votes));
  const auto [stop, microseconds] = votes;
  steps_between_votes_ = std::clamp<uint64_t>(
      steps_between_votes_ * kMicrosecondsBetweenVotes / (microseconds + 1), 1,
      2 * steps_between_votes_);
  next_vote_ = step + steps_between_votes_;
  return stop != 0;
}

void StopSignals::EndProcess() {
  // The signal may have reached only another rank.
  const int signal =
      first_stop_signal != 0 ? first_stop_signal.load() : SIGTERM;
  RaiseUnhandled(signal);
  // A container's first process is not killed by its own signal.
  std::_Exit(128 + signal);
}

}  // namespace isofeed::cli
