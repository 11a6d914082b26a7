#include "tests/remote/http_server.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <optional>
#include <stdexcept>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "src/store/http/url.h"
#include "src/store/stamp.h"

namespace isofeed {

namespace {

using internal::http::PercentDecode;
using Pair = std::pair<std::string, std::string>;

bool SendAll(int socket, absl::string_view bytes, int flags = 0) {
  while (!bytes.empty()) {
    const ssize_t count =
        send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL | flags);
    if (count <= 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

bool ReceiveMore(int socket, std::string& buffer) {
  char bytes[16384];
  const ssize_t count = recv(socket, bytes, sizeof(bytes), 0);
  if (count > 0) buffer.append(bytes, count);
  return count > 0;
}

std::optional<HttpRequest> ReceiveRequest(int socket) {
  std::string buffer;
  size_t end = 0;
  while ((end = buffer.find("\r\n\r\n")) == std::string::npos) {
    if (!ReceiveMore(socket, buffer)) return std::nullopt;
  }
  const std::vector<std::string> lines =
      absl::StrSplit(buffer.substr(0, end), "\r\n");
  const Pair first = absl::StrSplit(lines[0], ' ');
  const Pair target = absl::StrSplit(first.second, absl::MaxSplits('?', 1));
  HttpRequest request = {first.first, first.second,
                         PercentDecode(target.first)};
  for (const absl::string_view parameter :
       absl::StrSplit(target.second, '&', absl::SkipEmpty())) {
    const Pair sides = absl::StrSplit(parameter, absl::MaxSplits('=', 1));
    request.query[sides.first] = PercentDecode(sides.second);
  }
  for (size_t i = 1; i < lines.size(); ++i) {
    const Pair sides = absl::StrSplit(lines[i], absl::MaxSplits(": ", 1));
    request.headers[absl::AsciiStrToLower(sides.first)] = sides.second;
  }
  if (!request.Header("expect").empty())
    SendAll(socket, "HTTP/1.1 100 Continue\r\n\r\n");
  request.body = buffer.substr(end + 4);
  const size_t size = std::stoull("0" + request.Header("content-length"));
  while (request.body.size() < size) {
    if (!ReceiveMore(socket, request.body)) return std::nullopt;
  }
  return request;
}

std::string FieldOf(const Fields& fields, const std::string& name) {
  const auto found = fields.find(name);
  return found == fields.end() ? "" : found->second;
}

}  // namespace

std::string HttpRequest::Header(const std::string& name) const {
  return FieldOf(headers, name);
}

std::string HttpRequest::Parameter(const std::string& name) const {
  return FieldOf(query, name);
}

internal::OwnedDescriptor BindLoopback(int& port) {
  internal::OwnedDescriptor bound(
      socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  const auto share = [&] {
    setsockopt(bound.get(), SOL_SOCKET, SO_REUSEPORT, &on, sizeof(on));
  };
  // A socket that shares from the start may be given a port that is in use.
  if (port != 0) share();
  sockaddr_in address = {.sin_family = AF_INET,
                         .sin_port = htons(port),
                         .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  if (bind(bound.get(), generic, size) != 0 ||
      getsockname(bound.get(), generic, &size) != 0)
    throw std::runtime_error("cannot bind a port of 127.0.0.1");
  share();
  port = ntohs(address.sin_port);
  return bound;
}

HttpServer::HttpServer(Handler handler)
    : handler_(std::move(handler)), reservation_(BindLoopback(port_)) {
  ComeUp();
}

std::string HttpServer::url() const {
  return absl::StrCat("http://127.0.0.1:", port_);
}

void HttpServer::SetFaults(FaultChooser choose) {
  const std::lock_guard lock(mutex_);
  choose_fault_ = std::move(choose);
}

void HttpServer::FailAtRandom(double share) {
  SetFaults(
      [share, requests = uint64_t{0}, turn = 0](const HttpRequest&) mutable {
        if (internal::Stamp().With(requests++).low % 1000 >= 1000 * share)
          return HttpFault::kNone;
        return static_cast<HttpFault>(
            1 + turn++ % static_cast<int>(HttpFault::kShortReply));
      });
}

void HttpServer::ComeUp() {
  listener_ = BindLoopback(port_);
  listen(listener_.get(), SOMAXCONN);
  acceptor_ = std::thread([this] { AcceptAll(); });
}

void HttpServer::GoDown() {
  if (!acceptor_.joinable()) return;
  shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  for (Connection& connection : open_)
    shutdown(connection.socket.get(), SHUT_RDWR);
  for (Connection& connection : open_) connection.thread.join();
  open_.clear();
}

std::vector<HttpRequest> HttpServer::TakeRequests() {
  const std::lock_guard lock(mutex_);
  return std::exchange(requests_, {});
}

void HttpServer::AcceptAll() {
  while (true) {
    const int socket = accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC);
    if (socket < 0 && errno == EINVAL) return;
    open_.remove_if([](Connection& connection) {
      if (!connection.ended) return false;
      connection.thread.join();
      return true;
    });
    if (socket < 0) continue;
    ++accepted_;
    const int on = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    Connection& connection = open_.emplace_back();
    connection.socket = internal::OwnedDescriptor(socket);
    connection.thread = std::thread([this, socket, &connection] {
      while (const std::optional<HttpRequest> request =
                 ReceiveRequest(socket)) {
        if (!Answer(socket, *request)) break;
      }
      shutdown(socket, SHUT_RDWR);
      connection.ended = true;
    });
  }
}

bool HttpServer::Answer(int socket, const HttpRequest& request) {
  HttpFault fault = HttpFault::kNone;
  {
    const std::lock_guard lock(mutex_);
    // A long benchmark that never takes them must not fill the memory.
    if (requests_.size() < 100'000)
      requests_.push_back({request.method, request.target, request.path,
                           request.query, request.headers});
    if (choose_fault_) fault = choose_fault_(request);
  }
  faults_ += fault == HttpFault::kNone ? 0 : 1;
  std::this_thread::sleep_for(latency_.load());
  std::string ignored;
  if (fault == HttpFault::kStall) return ReceiveMore(socket, ignored);
  if (fault == HttpFault::kReset) {
    // Connecting to no address resets the connection, and keeps the descriptor.
    const sockaddr nowhere = {.sa_family = AF_UNSPEC};
    static_cast<void>(connect(socket, &nowhere, sizeof(nowhere)));
    return false;
  }
  HttpReply reply =
      fault == HttpFault::kTooManyRequests
          ? HttpReply{429, {{"Retry-After", "0"}}}
      : fault == HttpFault::kServerError
          ? HttpReply{503, {}, "<Error><Code>SlowDown</Code></Error>"}
          : handler_(request);
  reply.headers.emplace("Content-Length", absl::StrCat(reply.body.size()));
  std::string head = absl::StrCat("HTTP/1.1 ", reply.code, " Reply\r\n");
  for (const auto& [name, value] : reply.headers) {
    if (!value.empty()) absl::StrAppend(&head, name, ": ", value, "\r\n");
  }
  head += "\r\n";
  const bool cut =
      fault == HttpFault::kStallInBody || fault == HttpFault::kShortReply;
  if (request.method == "HEAD") reply.body.clear();
  if (cut && reply.body.empty()) head.resize(head.size() / 2);
  if (cut) reply.body.resize(reply.body.size() / 2);
  body_bytes_sent_ += reply.body.size();
  const bool sent = SendAll(socket, head, reply.body.empty() ? 0 : MSG_MORE) &&
                    SendAll(socket, reply.body);
  if (fault == HttpFault::kStallInBody) ReceiveMore(socket, ignored);
  return sent && !cut && !reply.headers["Content-Length"].empty();
}

}  // namespace isofeed
