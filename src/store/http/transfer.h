#ifndef ISOFEED_SRC_STORE_HTTP_TRANSFER_H_
#define ISOFEED_SRC_STORE_HTTP_TRANSFER_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "src/store/http/curl_library.h"
#include "src/store/http/message.h"

namespace isofeed::internal::http {

// One copy of a request, in flight on a libcurl handle for as long as this
// lives. Copies of one download may run side by side on one thread: they write
// the same bytes to the same places.
class Transfer {
 public:
  Transfer(const Request& request, CURLM* multi, CURL* handle);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  CURL* handle() const { return handle_; }
  // The bytes of body that have gone either way.
  uint64_t moved() const { return moved_; }

  // Call it once libcurl has ended the transfer with `code`. An Unavailable
  // error means that another attempt may succeed.
  absl::StatusOr<Reply> Finish(CURLcode code);

 private:
  template <typename Value>
  void Set(CURLoption option, Value value) {
    Curl().easy_setopt(handle_, option, value);
  }
  void SetHeaders();
  void SetTrust();
  void SetProof();

  // These return false to end the transfer.
  bool TakeHeader(absl::string_view line);
  bool TakeBody(absl::string_view bytes);
  bool BeginDownload();

  static size_t OnHeader(char* bytes, size_t, size_t size, void* self);
  static size_t OnBody(char* bytes, size_t, size_t size, void* self);
  static size_t OnUpload(char* out, size_t, size_t room, void* self);
  static curl_socket_t OnSocket(void* self, curlsocktype, curl_sockaddr* to);

  const Request& request_;
  CURLM* const multi_;
  CURL* const handle_;
  curl_slist* headers_ = nullptr;
  Reply reply_;
  // Why this side ended the transfer.
  absl::Status refusal_;
  bool has_whole_head_ = false;
  // Whether the body goes to the download, and where in the object it is now.
  bool downloading_ = false;
  uint64_t position_ = 0;
  uint64_t sent_ = 0;
  uint64_t moved_ = 0;
};

}  // namespace isofeed::internal::http

#endif  // ISOFEED_SRC_STORE_HTTP_TRANSFER_H_
