#ifndef ISOFEED_TESTS_REMOTE_HTTP_SERVER_H_
#define ISOFEED_TESTS_REMOTE_HTTP_SERVER_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "src/base/descriptor.h"

namespace isofeed {

using Fields = std::map<std::string, std::string>;

struct HttpRequest {
  // These are empty if there is no such field. Headers' names are lower case.
  std::string Header(const std::string& name) const;
  std::string Parameter(const std::string& name) const;

  std::string method;
  // As it was sent, with its query.
  std::string target;
  // Decoded.
  std::string path;
  Fields query;
  Fields headers;
  std::string body;
};

struct HttpReply {
  int code = 200;
  // Content-Length is added unless it is here. An empty value leaves it out.
  Fields headers = {};
  std::string body = {};
};

enum class HttpFault {
  kNone,
  kTooManyRequests,
  kServerError,
  // The connection is reset before the reply.
  kReset,
  // Nothing comes, until the client hangs up.
  kStall,
  // Half of the body comes, and then nothing.
  kStallInBody,
  // Half of the body comes, and then the connection is closed.
  kShortReply,
};

// An HTTP/1.1 server on a free port of 127.0.0.1, with a thread for each
// connection. Thread-safe.
class HttpServer {
 public:
  using Handler = std::function<HttpReply(const HttpRequest&)>;
  using FaultChooser = std::function<HttpFault(const HttpRequest&)>;

  explicit HttpServer(Handler handler);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer() { GoDown(); }

  // Such as "http://127.0.0.1:40000".
  std::string url() const;

  void SetFaults(FaultChooser choose);
  // Gives this share of the requests a fault, with all kinds in turn.
  void FailAtRandom(double share);
  // Each reply starts this much later.
  void SetLatency(std::chrono::microseconds latency) { latency_ = latency; }

  // Drops all connections and refuses new ones, until ComeUp. Only one thread
  // may call these.
  void GoDown();
  void ComeUp();

  // The requests since the last call, without their bodies.
  std::vector<HttpRequest> TakeRequests();
  uint64_t body_bytes_sent() const { return body_bytes_sent_; }
  uint64_t connections() const { return accepted_; }
  uint64_t faults() const { return faults_; }

 private:
  struct Connection {
    internal::OwnedDescriptor socket;
    std::thread thread;
    std::atomic<bool> ended = false;
  };

  void AcceptAll();
  // Returns whether the connection stays open.
  bool Answer(int socket, const HttpRequest& request);

  const Handler handler_;
  int port_ = 0;
  // It keeps the port from others while the server is down.
  internal::OwnedDescriptor reservation_;
  internal::OwnedDescriptor listener_;
  std::thread acceptor_;
  std::list<Connection> open_;
  std::atomic<std::chrono::microseconds> latency_ = {};
  std::atomic<uint64_t> body_bytes_sent_ = 0;
  std::atomic<uint64_t> accepted_ = 0;
  std::atomic<uint64_t> faults_ = 0;

  std::mutex mutex_;
  FaultChooser choose_fault_;
  std::vector<HttpRequest> requests_;
};

// A socket that is bound to `port` of 127.0.0.1. A port of 0 is replaced with a
// free one.
internal::OwnedDescriptor BindLoopback(int& port);

}  // namespace isofeed

#endif  // ISOFEED_TESTS_REMOTE_HTTP_SERVER_H_
