#include "src/store/http/client.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <pugixml.hpp>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "src/base/clock.h"
#include "src/base/interrupt.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/store/bytes.h"
#include "src/store/http/counters.h"
#include "src/store/http/object.h"
#include "src/store/http/transfer.h"
#include "src/store/http/url.h"
#include "src/store/stamp.h"

namespace isofeed::internal::http {

namespace {

constexpr char kDeadlineVariable[] = "ISOFEED_REMOTE_DEADLINE";
// Moving fewer bytes than this is not progress, so that a trickle is a stall.
constexpr uint64_t kProgressBytes = 16 << 10;

Seconds Now() { return std::chrono::nanoseconds(ClockNanoseconds()); }

// Sends one request, and copies of it while it is unusually slow. The first to
// end decides.
absl::StatusOr<Reply> Exchange(const Request& request, Seconds stall_limit) {
  const CurlLibrary& curl = Curl();
  const std::string origin = OriginOf(request.url);
  ISOFEED_ASSIGN_OR_RETURN(const BorrowedChannel channel,
                           BorrowChannel(origin));
  if (channel->multi == nullptr) channel->multi = curl.multi_init();
  std::deque<Transfer> copies;
  const auto start_copy = [&] {
    CURL*& handle = channel->handles[copies.size()];
    if (handle == nullptr) handle = curl.easy_init();
    if (handle == nullptr || channel->multi == nullptr) return false;
    copies.emplace_back(request, channel->multi, handle);
    return true;
  };
  if (!start_copy())
    return absl::UnavailableError("there is no memory or descriptor to spare");

  // A listing is timed like a download of about its size.
  constexpr uint64_t kListingBytes = 1 << 20;
  const Download* const download = request.download;
  const uint64_t bytes = download != nullptr ? download->size - download->done
                         : request.method == "HEAD" ? 0
                                                    : kListingBytes;
  const bool only_reads = request.method == "GET" || request.method == "HEAD";
  const Seconds start = Now();
  Seconds unusual = UnusualTime(origin, bytes);
  Seconds last_progress = start;
  uint64_t moved_then = 0;
  while (true) {
    int count = 0;
    curl.multi_perform(channel->multi, &count);
    const Seconds now = Now();
    const CURLMsg* const ended = curl.multi_info_read(channel->multi, &count);
    uint64_t moved = 0;
    for (Transfer& copy : copies) {
      moved += copy.moved();
      if (ended == nullptr || ended->easy_handle != copy.handle()) continue;
      absl::StatusOr<Reply> reply = copy.Finish(ended->data.result);
      if (reply.ok() && reply->code < 429 && only_reads)
        NoteAnswer(origin, bytes, now - start);
      return reply;
    }
    if (moved >= moved_then + kProgressBytes) {
      moved_then = moved;
      last_progress = now;
    }
    if (now - last_progress > stall_limit)
      return absl::UnavailableError("the server stalled");
    // A request that is far beyond the usual time needs no allowance.
    if (only_reads && copies.size() < kMostCopies && now - start > unusual &&
        (now - last_progress > 8 * unusual || MayRepeat(origin)) &&
        start_copy()) {
      Totals().repeats.fetch_add(1, std::memory_order_relaxed);
      unusual = 3 * (now - start);
    }
    ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
    curl.multi_poll(channel->multi, nullptr, 0, /*timeout_ms=*/20, nullptr);
  }
}

absl::StatusOr<Reply> FollowRedirects(Request request, Seconds stall_limit) {
  constexpr int kMostRedirects = 10;
  for (const auto* headers : {&request.headers, &request.proof.headers}) {
    for (const std::string& header : *headers) {
      if (std::ranges::any_of(header, absl::ascii_iscntrl))
        return Invalid("the value for ", header.substr(0, header.find(':')),
                       " holds a control character; give it as one line");
    }
  }
  for (int hop = 0; hop <= kMostRedirects; ++hop) {
    ISOFEED_ASSIGN_OR_RETURN(Reply reply, Exchange(request, stall_limit));
    if (reply.redirect.empty()) return reply;
    const std::string from = OriginOf(request.url);
    const std::string to = OriginOf(reply.redirect);
    if (!to.starts_with("https://") &&
        !(to.starts_with("http://") && from.starts_with("http://")))
      return Refused(
          from, " redirects to ", QuoteBytes(to),
          ", which is not secure; give that address if you trust it");
    if (to != from) {
      if (!request.follow_redirects) return reply;
      request.proof = {};
    }
    request.url = std::move(reply.redirect);
  }
  return Refused("it is redirected more than ", kMostRedirects,
                 " times; check the URL");
}

// The name that a reply gives its error, or nothing.
std::string ErrorCodeOf(const Reply& reply) {
  std::string code = reply.Header("x-error-code");
  pugi::xml_document document;
  if (code.empty() &&
      document.load_buffer(reply.body.data(), reply.body.size()))
    code = document.child("Error").child_value("Code");
  // Codes are words, and what is not one might be a secret.
  return code.size() <= 64 && std::ranges::all_of(code, absl::ascii_isalpha)
             ? code
             : "";
}

bool IsPassingFault(const Reply& reply) {
  return reply.code == 408 || reply.code == 429 ||
         (reply.code >= 500 && reply.code != 501) ||
         (reply.code == 400 && ErrorCodeOf(reply) == "RequestTimeout");
}

// How long the server has asked to be left alone.
Seconds WaitAskedFor(const Reply& reply) {
  const std::string after = reply.Header("retry-after");
  if (uint32_t seconds = 0; absl::SimpleAtoi(after, &seconds))
    return Seconds(seconds);
  if (const std::optional<absl::Time> then = ParseHttpDate(after)) {
    const absl::Time now =
        ParseHttpDate(reply.Header("date")).value_or(absl::Now());
    return Seconds(absl::ToDoubleSeconds(*then - now));
  }
  // The Hugging Face Hub's header is such as: "api";r=0;t=55
  const std::string limit = reply.Header("ratelimit");
  const size_t at = limit.find(";t=");
  if (reply.code != 429 || at == std::string::npos) return Seconds::zero();
  return Seconds(std::strtoul(&limit[at + 3], nullptr, 10));
}

// It doubles, and is spread so that threads and ranks do not come back at once.
Seconds BackOff(int faults) {
  const double spread =
      static_cast<double>(Stamp().With(ClockNanoseconds()).low % 1024) / 1024;
  return Seconds(std::min(4.0, 0.02 * (1 << std::min(faults, 10))) *
                 (1 + spread) / 2);
}

// Tells the user why nothing moves, but once in a while and not for each
// request.
void WarnOfTrouble(const std::string& name, const std::string& fault) {
  static std::atomic<int64_t> next_warning = 0;
  int64_t due = next_warning;
  const int64_t now = ClockNanoseconds();
  if (now >= due &&
      next_warning.compare_exchange_strong(due, now + 30'000'000'000))
    LogWarning(absl::StrCat(name, ": still trying, after this: ", fault));
}

absl::StatusOr<Reply> SendUntilDeadline(const Call& call) {
  constexpr Seconds kLongestStall(20);
  constexpr Seconds kQuietTime(5);
  // A host that has never answered is more likely mistyped than down.
  constexpr Seconds kPatienceWithStrangers(30);
  ISOFEED_RETURN_IF_ERROR(LoadCurl());
  ISOFEED_ASSIGN_OR_RETURN(const Seconds deadline, Deadline());
  Seconds since = Now();
  uint64_t done = 0;
  bool answered = false;
  for (int faults = 0;; ++faults) {
    ISOFEED_ASSIGN_OR_RETURN(const Request request, call.request());
    const Seconds left = since + deadline - Now();
    absl::StatusOr<Reply> reply = FollowRedirects(
        request,
        std::min({kLongestStall, deadline / 2, std::max(left, deadline / 10)}));
    absl::Status fault = reply.status();
    Seconds asked_for(0);
    if (reply.ok() && IsPassingFault(*reply)) {
      fault = absl::UnavailableError(Summary(*reply));
      asked_for = WaitAskedFor(*reply);
    } else if (reply.ok() && call.judge) {
      fault = call.judge(*reply);
    }
    if (fault.ok()) return reply;
    if (!absl::IsUnavailable(fault)) return fault;

    if (request.download != nullptr &&
        request.download->done >= done + kProgressBytes) {
      done = request.download->done;
      since = Now();
      faults = 0;
    }
    const std::string origin = OriginOf(request.url);
    answered = answered || reply.ok() || HasEverAnswered(origin);
    const Seconds limit =
        answered || !FirstVariable({kDeadlineVariable}).empty()
            ? deadline
            : kPatienceWithStrangers;
    const Seconds spent = Now() - since;
    const std::string what = absl::StrCat(
        fault.message(), " at ", origin,
        asked_for > Seconds::zero()
            ? absl::StrCat(", which asks to wait ", asked_for.count(), " s")
            : "");
    if (spent + asked_for >= limit)
      return absl::UnavailableError(absl::StrCat(
          "no success within ", limit.count(),
          " s, and the last fault was: ", what, "; check the server, or set ",
          kDeadlineVariable, " to more seconds"));
    if (spent + asked_for > kQuietTime) WarnOfTrouble(call.name, what);
    Totals().retries.fetch_add(1, std::memory_order_relaxed);
    ISOFEED_RETURN_IF_ERROR(Pause(std::min(
        limit - spent, std::max(asked_for, Seconds(0)) + BackOff(faults))));
  }
}

}  // namespace

absl::StatusOr<Reply> Send(const Call& call) {
  absl::StatusOr<Reply> reply = SendUntilDeadline(call);
  ISOFEED_RETURN_IF_ERROR(At(reply.status(), call.name));
  return reply;
}

absl::StatusOr<Seconds> Deadline() {
  // The Hub's rate limits can ask for a wait of five minutes.
  constexpr Seconds kUsualDeadline(600);
  const std::string text = FirstVariable({kDeadlineVariable});
  if (text.empty()) return kUsualDeadline;
  if (double seconds = 0; absl::SimpleAtod(text, &seconds) && seconds > 0)
    return Seconds(std::min(seconds, 1e9));
  return Invalid(kDeadlineVariable, " is ", QuoteBytes(text),
                 "; give a number of seconds above 0");
}

absl::Status Pause(Seconds time) {
  for (const Seconds end = Now() + time; Now() < end;) {
    ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
    std::this_thread::sleep_for(std::min(end - Now(), Seconds(0.01)));
  }
  return CheckInterrupt();
}

std::string Summary(const Reply& reply) {
  const std::string code = ErrorCodeOf(reply);
  return absl::StrCat("HTTP ", reply.code, code.empty() ? "" : " ", code);
}

absl::Status ErrorOfReply(const std::string& name, const Reply& reply,
                          const std::string& fix) {
  return {
      reply.code == 404 || reply.code == 410
          ? absl::StatusCode::kNotFound
          : absl::StatusCode::kFailedPrecondition,
      absl::StrCat(name, ": the server answers ", Summary(reply), "; ", fix)};
}

}  // namespace isofeed::internal::http
