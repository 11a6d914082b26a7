#ifndef ISOFEED_TESTS_REMOTE_OBJECT_SERVER_H_
#define ISOFEED_TESTS_REMOTE_OBJECT_SERVER_H_

#include <atomic>
#include <functional>
#include <mutex>
#include <string>

#include "tests/remote/http_server.h"
#include "tests/remote/remote_environment.h"

namespace isofeed {

// Answers as S3, Google Cloud Storage or a web server would, from a local
// folder whose subfolders are the buckets. It checks no signature.
HttpReply ServeFolder(const std::string& folder, const HttpRequest& request,
                      size_t keys_in_page = 1000);

// Serves a folder, and points this process's remote paths at it. The file
// FOLDER/b/k is then s3://b/k, gs://b/k and http().url() + "/b/k".
//
//   TempDir dir;
//   dir.Write("b/a.txt", "one\ntwo\n");
//   ObjectServer server(dir.path());
//   server.http().FailAtRandom(0.1);
//   Drain(Files("s3://b/a.txt").Batch(1));
class ObjectServer {
 public:
  // Sees each reply before it is sent, and may change it.
  using Editor = std::function<void(const HttpRequest&, HttpReply&)>;

  explicit ObjectServer(std::string folder);

  HttpServer& http() { return http_; }
  RemoteEnvironment& environment() { return environment_; }

  void SetEditor(Editor editor);
  void SetKeysInPage(size_t keys) { keys_in_page_ = keys; }

 private:
  HttpReply Answer(const HttpRequest& request);

  const std::string folder_;
  std::atomic<size_t> keys_in_page_ = 1000;
  std::mutex mutex_;
  Editor editor_;
  HttpServer http_;
  RemoteEnvironment environment_;
};

}  // namespace isofeed

#endif  // ISOFEED_TESTS_REMOTE_OBJECT_SERVER_H_
