#include "src/store/http/transfer.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "src/base/descriptor.h"
#include "src/base/status.h"
#include "src/store/http/counters.h"
#include "src/store/http/url.h"

namespace isofeed::internal::http {

namespace {

// For listings and errors. A page of a listing has about a megabyte.
constexpr size_t kMostReplyBytes = 64 << 20;

// Whether libcurl's folder of trusted authorities can stand in for its file of
// them. Parsing the file takes tens of milliseconds for each new connection,
// while the folder is searched by hash.
bool HasFolderOfAuthorities() {
  static const bool has = [] {
    const char* const folder = Curl().version_info(CURLVERSION_NOW)->capath;
    if (folder == nullptr) return false;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end;
         entry != end; entry.increment(error)) {
      if (entry->path().extension() == ".0") return true;
    }
    return false;
  }();
  return has;
}

absl::Status ErrorOfCurl(CURLcode code) {
  const char* const text = Curl().easy_strerror(code);
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return Refused("the server's certificate cannot be verified (", text,
                     "); check the host's name, or set SSL_CERT_FILE to the "
                     "certificate of the authority that signed it");
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
      return Invalid(text,
                     "; check that the URL or endpoint is like "
                     "https://HOST:PORT, and that the server speaks HTTP");
    default:
      return absl::UnavailableError(text);
  }
}

}  // namespace

Transfer::Transfer(const Request& request, CURLM* multi, CURL* handle)
    : request_(request), multi_(multi), handle_(handle) {
  Set(CURLOPT_URL, request.url.c_str());
  Set(CURLOPT_PROTOCOLS_STR, "http,https");
  // A copy of a slow request must get a connection of its own.
  Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  Set(CURLOPT_USERAGENT, "isofeed/" ISOFEED_VERSION);
  Set(CURLOPT_NOSIGNAL, 1L);
  // Cancelling would otherwise wait for a look-up of the host's name.
  Set(CURLOPT_QUICK_EXIT, 1L);
  Set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  Set(CURLOPT_BUFFERSIZE, 256L << 10);
  Set(CURLOPT_HEADERFUNCTION, &OnHeader);
  Set(CURLOPT_HEADERDATA, this);
  Set(CURLOPT_WRITEFUNCTION, &OnBody);
  Set(CURLOPT_WRITEDATA, this);
  Set(CURLOPT_OPENSOCKETFUNCTION, &OnSocket);
  Set(CURLOPT_OPENSOCKETDATA, this);
  if (request.upload.has_value()) {
    Set(CURLOPT_UPLOAD, 1L);
    // By default curl waits for leave to send a body. That costs a round trip,
    // or a whole second where the server never gives it.
    Set(CURLOPT_EXPECT_100_TIMEOUT_MS, 1L);
    Set(CURLOPT_INFILESIZE_LARGE,
        static_cast<curl_off_t>(request.upload->size));
    Set(CURLOPT_READFUNCTION, &OnUpload);
    Set(CURLOPT_READDATA, this);
  } else if (request.method == "POST") {
    Set(CURLOPT_POSTFIELDS, request.body.c_str());
  } else if (request.method == "HEAD") {
    Set(CURLOPT_NOBODY, 1L);
  } else if (request.method != "GET") {
    Set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  }
  SetHeaders();
  if (request.url.starts_with("https")) SetTrust();
  SetProof();
  Totals().requests.fetch_add(1, std::memory_order_relaxed);
  Curl().multi_add_handle(multi_, handle_);
}

Transfer::~Transfer() {
  Curl().multi_remove_handle(multi_, handle_);
  Curl().easy_reset(handle_);
  Curl().slist_free_all(headers_);
}

void Transfer::SetHeaders() {
  const auto add = [&](const std::string& header) {
    headers_ = Curl().slist_append(headers_, header.c_str());
  };
  for (const std::string& header : request_.headers) add(header);
  for (const std::string& header : request_.proof.headers) add(header);
  if (const Download* const download = request_.download) {
    // A download of no bytes asks for one, as no range is empty.
    const uint64_t first = download->offset + download->done;
    const uint64_t end = download->offset + download->size;
    add(absl::StrCat("Range: bytes=", first, "-",
                     std::max(end, first + 1) - 1));
  }
  Set(CURLOPT_HTTPHEADER, headers_);
}

void Transfer::SetTrust() {
  const std::string file =
      request_.proof.aws_region.empty()
          ? FirstVariable({"SSL_CERT_FILE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE"})
          : FirstVariable({"AWS_CA_BUNDLE", "SSL_CERT_FILE", "CURL_CA_BUNDLE"});
  const std::string folder = FirstVariable({"SSL_CERT_DIR"});
  if (!folder.empty()) Set(CURLOPT_CAPATH, folder.c_str());
  if (!file.empty()) {
    Set(CURLOPT_CAINFO, file.c_str());
  } else if (folder.empty() && HasFolderOfAuthorities()) {
    Set(CURLOPT_CAINFO, static_cast<const char*>(nullptr));
  }
}

void Transfer::SetProof() {
  const Proof& proof = request_.proof;
  if (proof.user.empty()) return;
  Set(CURLOPT_USERNAME, proof.user.c_str());
  Set(CURLOPT_PASSWORD, proof.password.c_str());
  if (!proof.aws_region.empty())
    Set(CURLOPT_AWS_SIGV4,
        absl::StrCat("aws:amz:", proof.aws_region, ":s3").c_str());
}

bool Transfer::TakeHeader(absl::string_view line) {
  line = absl::StripAsciiWhitespace(line);
  if (absl::StartsWith(line, "HTTP/")) {
    reply_ = {};
    has_whole_head_ = false;
    return absl::SimpleAtoi(line.substr(line.find(' ') + 1, 3), &reply_.code);
  }
  if (line.empty()) {
    has_whole_head_ = true;
    return !reply_.ok() || request_.download == nullptr || BeginDownload();
  }
  const size_t colon = line.find(':');
  reply_.headers[absl::AsciiStrToLower(line.substr(0, colon))] =
      std::string(absl::StripAsciiWhitespace(line.substr(colon + 1)));
  return true;
}

bool Transfer::BeginDownload() {
  const Download& download = *request_.download;
  refusal_ = download.check(reply_);
  position_ = ContentRangeOf(reply_).first;
  if (refusal_.ok() && position_ > download.offset + download.done)
    refusal_ = absl::UnavailableError("the server sent another range");
  downloading_ = refusal_.ok();
  return downloading_;
}

bool Transfer::TakeBody(absl::string_view bytes) {
  moved_ += bytes.size();
  Totals().bytes_received.fetch_add(bytes.size(), std::memory_order_relaxed);
  if (!downloading_) {
    if (reply_.body.size() > kMostReplyBytes) {
      refusal_ = Refused("the server's reply is over the limit of ",
                         kMostReplyBytes >> 20, " MiB; check the endpoint");
      return false;
    }
    reply_.body.append(bytes.data(), bytes.size());
    return true;
  }
  Download& download = *request_.download;
  const uint64_t start = std::exchange(position_, position_ + bytes.size());
  const uint64_t wanted_end = download.offset + download.size;
  const uint64_t from = download.offset + download.done;
  if (const uint64_t to = std::min(position_, wanted_end); to > from) {
    std::memcpy(download.out + download.done, bytes.data() + (from - start),
                to - from);
    download.done += to - from;
  }
  // A server that ignores Range would go on to the object's end.
  return position_ <= wanted_end + 1;
}

absl::StatusOr<Reply> Transfer::Finish(CURLcode code) {
  ISOFEED_RETURN_IF_ERROR(refusal_);
  if (downloading_ && request_.download->done == request_.download->size)
    return std::move(reply_);
  if (code != CURLE_OK) return ErrorOfCurl(code);
  // libcurl calls it a success if the connection closes among the headers.
  if (downloading_ || reply_.code < 200 || !has_whole_head_)
    return absl::UnavailableError("the reply was cut short");
  const char* redirect = nullptr;
  Curl().easy_getinfo(handle_, CURLINFO_REDIRECT_URL, &redirect);
  reply_.url = request_.url;
  if (redirect != nullptr) reply_.redirect = redirect;
  return std::move(reply_);
}

size_t Transfer::OnHeader(char* bytes, size_t, size_t size, void* self) {
  return static_cast<Transfer*>(self)->TakeHeader({bytes, size}) ? size : 0;
}

size_t Transfer::OnBody(char* bytes, size_t, size_t size, void* self) {
  return static_cast<Transfer*>(self)->TakeBody({bytes, size}) ? size : 0;
}

size_t Transfer::OnUpload(char* out, size_t, size_t room, void* self) {
  Transfer& transfer = *static_cast<Transfer*>(self);
  const Upload upload = transfer.request_.upload.value_or(Upload());
  const ssize_t count =
      pread(upload.descriptor, out,
            std::min<uint64_t>(room, upload.size - transfer.sent_),
            static_cast<off_t>(upload.offset + transfer.sent_));
  if (count < 0) {
    transfer.refusal_ = FileError("its local copy", "read it");
    return CURL_READFUNC_ABORT;
  }
  transfer.sent_ += count;
  transfer.moved_ += count;
  return count;
}

curl_socket_t Transfer::OnSocket(void* self, curlsocktype, curl_sockaddr* to) {
  if (IsMetadataAddress(to->addr)) {
    static_cast<Transfer*>(self)->refusal_ = Refused(
        "it leads to a cloud's metadata address, which isofeed never "
        "contacts; check the URL or endpoint");
    return CURL_SOCKET_BAD;
  }
  Totals().connections.fetch_add(1, std::memory_order_relaxed);
  return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
}

}  // namespace isofeed::internal::http
