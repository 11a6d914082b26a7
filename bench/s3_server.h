#ifndef ISOFEED_BENCH_S3_SERVER_H_
#define ISOFEED_BENCH_S3_SERVER_H_

// As much of S3 as loaders use, on loopback and behind a delay. Bodies go out
// by sendfile, so that the server leaves the cores to the loader. It checks no
// signature, and trusts its clients.

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace isofeed::bench {

inline sockaddr_in Loopback(int port) {
  return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
}

// Reads until `buffer` starts with a whole HTTP head, and takes that out of it.
// Empty at the end of the connection.
inline std::string ReadHead(int socket, std::string& buffer) {
  char bytes[4096];
  while (!absl::StrContains(buffer, "\r\n\r\n")) {
    const ssize_t count = read(socket, bytes, sizeof(bytes));
    if (count <= 0) return "";
    buffer.append(bytes, count);
  }
  const std::string head = buffer.substr(0, buffer.find("\r\n\r\n") + 4);
  buffer.erase(0, head.size());
  return head;
}

class S3Server {
 public:
  // The subfolders of `folder` are the buckets.
  S3Server(std::string folder, std::chrono::milliseconds delay)
      : folder_(std::move(folder)), delay_(delay) {
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(folder_)) {
      if (entry.is_regular_file())
        sizes_[entry.path().string().substr(folder_.size())] =
            entry.file_size();
    }
  }

  // Prints its port, and serves until the process ends.
  [[noreturn]] void Run() {
    std::signal(SIGPIPE, SIG_IGN);
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    sockaddr_in address = Loopback(0);
    socklen_t size = sizeof(address);
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener, generic, size) != 0 || listen(listener, 4096) != 0 ||
        getsockname(listener, generic, &size) != 0)
      std::exit(2);
    std::printf("%d\n", ntohs(address.sin_port));
    std::fflush(stdout);
    while (true) {
      std::thread([this, client = accept(listener, nullptr, nullptr)] {
        const int on = 1;
        setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
        for (std::string buffer; Answer(client, buffer);) {
        }
        close(client);
      }).detach();
    }
  }

 private:
  using Fields = std::map<std::string, std::string>;

  static bool Send(int client, const std::string& code,
                   const std::string& headers, uint64_t length,
                   const std::string& body = "", int flags = 0) {
    const std::string reply =
        absl::StrCat("HTTP/1.1 ", code, "\r\n", headers,
                     "Content-Length: ", length, "\r\n\r\n", body);
    return send(client, reply.data(), reply.size(), flags) > 0;
  }

  bool Answer(int client, std::string& buffer) {
    const std::string head = ReadHead(client, buffer);
    if (head.empty()) return false;
    std::this_thread::sleep_for(delay_);
    const std::vector<std::string> words =
        absl::StrSplit(head.substr(0, head.find('\r')), ' ');
    const auto [path, query] = std::pair<std::string, std::string>(
        absl::StrSplit(absl::StrReplaceAll(words[1], {{"%2F", "/"}}), '?'));
    const std::string lower = absl::AsciiStrToLower(head);
    const auto header = [&](const std::string& name) {
      const size_t at = lower.find(absl::StrCat("\n", name, ": "));
      return at == std::string::npos ? "" : &lower[at + name.size() + 3];
    };
    if (words[0] == "PUT")
      return Put(client, path, std::atoll(header("content-length")), buffer);
    if (absl::StrContains(query, "list-type")) {
      Fields fields;
      for (const absl::string_view field : absl::StrSplit(query, '&'))
        fields.insert(absl::StrSplit(field, '='));
      const std::string body = List(path.substr(0, path.find('/', 1)), fields);
      return Send(client, "200 OK", "", body.size(), body);
    }
    return Get(client, path, header("range"), words[0] == "GET");
  }

  bool Get(int client, const std::string& path, const char* range, bool body) {
    const int file = open((folder_ + path).c_str(), O_RDONLY);
    struct stat info = {};
    if (fstat(file, &info) != 0 || !S_ISREG(info.st_mode)) {
      close(file);
      return Send(client, "404 Not Found", "", 0);
    }
    std::string headers =
        "ETag: \"1\"\r\nLast-Modified: Wed, 01 Jan 2025 00:00:00 GMT\r\n";
    int64_t first = 0;
    int64_t last = info.st_size - 1;
    const bool partial =
        std::sscanf(range, "bytes=%" SCNd64 "-%" SCNd64, &first, &last) > 0;
    if (first < 0) first = std::max<int64_t>(0, info.st_size + first);
    last = std::min<int64_t>(last, info.st_size - 1);
    if (partial)
      absl::StrAppend(&headers, "Content-Range: bytes ", first, "-", last, "/",
                      info.st_size, "\r\n");
    bool ok = Send(client, partial ? "206 Partial Content" : "200 OK", headers,
                   last + 1 - first, "", body ? MSG_MORE : 0);
    for (off_t at = first; ok && body && at <= last;)
      ok = sendfile(client, file, &at, last + 1 - at) > 0;
    close(file);
    return ok;
  }

  bool Put(int client, const std::string& path, size_t size,
           std::string& buffer) {
    const size_t had = buffer.size();
    buffer.resize(size);
    if (size > had && recv(client, &buffer[had], size - had, MSG_WAITALL) <= 0)
      return false;
    std::error_code ignored;
    std::filesystem::create_directories(
        std::filesystem::path(folder_ + path).parent_path(), ignored);
    std::ofstream(folder_ + path) << std::exchange(buffer, {});
    const std::lock_guard lock(mutex_);
    sizes_[path] = size;
    return Send(client, "200 OK", "ETag: \"1\"\r\n", 0);
  }

  // Gives pages of 1,000, as S3 does.
  std::string List(const std::string& bucket, Fields& fields) {
    const std::string prefix = absl::StrCat(bucket, "/", fields["prefix"]);
    const std::string& token = fields["continuation-token"];
    std::string body = "<ListBucketResult>";
    const std::lock_guard lock(mutex_);
    auto next = sizes_.lower_bound(token.empty() ? prefix : token);
    const auto more = [&] {
      return next != sizes_.end() && next->first.starts_with(prefix);
    };
    int left =
        fields.contains("max-keys") ? std::stoi(fields["max-keys"]) : 1000;
    for (; more() && left > 0; --left) {
      const std::string key = next->first.substr(bucket.size() + 1);
      const size_t slash = key.find('/', fields["prefix"].size());
      if (fields["delimiter"].empty() || slash == std::string::npos) {
        absl::StrAppend(&body, "<Contents><Key>", key, "</Key><Size>",
                        next++->second,
                        "</Size><LastModified>2025-01-01T00:00:00.000Z"
                        "</LastModified><ETag>\"1\"</ETag></Contents>");
        continue;
      }
      absl::StrAppend(&body, "<CommonPrefixes><Prefix>",
                      key.substr(0, slash + 1), "</Prefix></CommonPrefixes>");
      // '0' is the character after '/'.
      next = sizes_.lower_bound(
          absl::StrCat(bucket, "/", key.substr(0, slash), "0"));
    }
    absl::StrAppend(&body, "<IsTruncated>", more() ? "true" : "false",
                    "</IsTruncated>");
    if (more())
      absl::StrAppend(&body, "<NextContinuationToken>", next->first,
                      "</NextContinuationToken>");
    return body + "</ListBucketResult>";
  }

  const std::string folder_;
  const std::chrono::milliseconds delay_;
  std::mutex mutex_;
  // By "/bucket/key".
  std::map<std::string, uint64_t> sizes_;
};

}  // namespace isofeed::bench

#endif  // ISOFEED_BENCH_S3_SERVER_H_
