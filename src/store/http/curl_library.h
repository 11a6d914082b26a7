#ifndef ISOFEED_SRC_STORE_HTTP_CURL_LIBRARY_H_
#define ISOFEED_SRC_STORE_HTTP_CURL_LIBRARY_H_

#include <curl/curl.h>

#include "absl/status/statusor.h"

namespace isofeed::internal::http {

// The functions of libcurl. It is loaded on first use, because linking it and
// the thirty libraries behind it would add about 7 ms to every program's start.
struct CurlLibrary {
  decltype(&curl_version_info) version_info;
  decltype(&curl_easy_init) easy_init;
  decltype(&curl_easy_cleanup) easy_cleanup;
  decltype(&curl_easy_reset) easy_reset;
  decltype(&curl_easy_setopt) easy_setopt;
  decltype(&curl_easy_getinfo) easy_getinfo;
  decltype(&curl_easy_strerror) easy_strerror;
  decltype(&curl_multi_init) multi_init;
  decltype(&curl_multi_cleanup) multi_cleanup;
  decltype(&curl_multi_add_handle) multi_add_handle;
  decltype(&curl_multi_remove_handle) multi_remove_handle;
  decltype(&curl_multi_perform) multi_perform;
  decltype(&curl_multi_poll) multi_poll;
  decltype(&curl_multi_info_read) multi_info_read;
  decltype(&curl_slist_append) slist_append;
  decltype(&curl_slist_free_all) slist_free_all;
};

// Loads the library if that has not been tried yet.
absl::Status LoadCurl();

// Requires that LoadCurl has succeeded.
const CurlLibrary& Curl();

}  // namespace isofeed::internal::http

#endif  // ISOFEED_SRC_STORE_HTTP_CURL_LIBRARY_H_
