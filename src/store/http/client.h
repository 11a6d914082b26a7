#ifndef ISOFEED_SRC_STORE_HTTP_CLIENT_H_
#define ISOFEED_SRC_STORE_HTTP_CLIENT_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "src/store/http/connections.h"
#include "src/store/http/message.h"

namespace isofeed::internal::http {

struct Call {
  // Every error starts with this, which holds no secret.
  std::string name;
  // Makes the request for each attempt, so that its credentials are fresh.
  std::function<absl::StatusOr<Request>()> request;
  // Sees each reply that is not a passing fault. An Unavailable error has the
  // request made again, as after new credentials, and any other ends the call.
  std::function<absl::Status(const Reply&)> judge = {};
};

// Makes a request, follows its redirects, repeats it if it is unusually slow,
// and tries again after passing faults until the deadline. It returns any other
// reply, whatever its code. Every wait ends at an interrupt. Thread-safe.
absl::StatusOr<Reply> Send(const Call& call);

// How long a request may go on failing: ISOFEED_REMOTE_DEADLINE, or its
// default.
absl::StatusOr<Seconds> Deadline();

// Sleeps, unless it is interrupted.
absl::Status Pause(Seconds time);

// Such as "HTTP 403 AccessDenied". It holds no free text from the server.
std::string Summary(const Reply& reply);

// The error for a reply that refuses a request.
absl::Status ErrorOfReply(const std::string& name, const Reply& reply,
                          const std::string& fix);

}  // namespace isofeed::internal::http

#endif  // ISOFEED_SRC_STORE_HTTP_CLIENT_H_
