#ifndef ISOFEED_SRC_STORE_HTTP_MESSAGE_H_
#define ISOFEED_SRC_STORE_HTTP_MESSAGE_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace isofeed::internal::http {

struct Reply {
  // Empty if there is no such header. `name` is in lower case.
  std::string Header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
  bool ok() const { return code / 100 == 2; }

  int code = 0;
  std::map<std::string, std::string> headers;
  // Empty for a download that succeeded. It may quote the request's secrets,
  // so it never goes into a message.
  std::string body;
  // The URL that answered, and the one that it redirects to. Either may be
  // signed.
  std::string url;
  std::string redirect;
};

// What a reply's headers say of its body's place in the object.
struct ContentRange {
  uint64_t first = 0;
  // The size of the whole object.
  std::optional<uint64_t> total;
  // Whether the server took notice of the request's Range header.
  bool partial = false;
};
ContentRange ContentRangeOf(const Reply& reply);

// A range of an object, on its way into the caller's memory.
struct Download {
  uint64_t offset = 0;
  size_t size = 0;
  char* out = nullptr;
  // Judges the headers of a successful reply before any of its bytes is kept.
  std::function<absl::Status(const Reply&)> check;
  // The bytes that have arrived. A later attempt asks only for the rest.
  size_t done = 0;
};

// A range of a local file, as the body of a request.
struct Upload {
  int descriptor = -1;
  uint64_t offset = 0;
  uint64_t size = 0;
};

// What proves who is asking. It is sent only to the request's own origin.
struct Proof {
  std::vector<std::string> headers;
  // For Signature Version 4 if there is a region, and else for HTTP's Basic.
  std::string user;
  std::string password;
  std::string aws_region;
};

struct Request {
  std::string method = "GET";
  // It may be signed, so it never goes into a message.
  std::string url = {};
  std::vector<std::string> headers = {};
  Proof proof = {};
  // The body of a POST.
  std::string body = {};
  std::optional<Upload> upload = {};
  Download* download = nullptr;
  // Without this, a redirect to another origin is returned as the reply.
  bool follow_redirects = true;
};

}  // namespace isofeed::internal::http

#endif  // ISOFEED_SRC_STORE_HTTP_MESSAGE_H_
