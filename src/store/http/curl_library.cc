#include "src/store/http/curl_library.h"

#include <dlfcn.h>

#include <type_traits>

#include "src/base/status.h"

namespace isofeed::internal::http {

namespace {

absl::StatusOr<CurlLibrary> OpenCurl() {
  constexpr char kFix[] =
      "; install libcurl 7.87 or later (libcurl4 on Debian and Ubuntu)";
  void* const library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    return Refused("remote paths need libcurl (", dlerror(), ")", kFix);
  bool whole = true;
  const auto find = [&](const char* name, auto& function) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(
        dlsym(library, name));
    whole = whole && function != nullptr;
  };
  CurlLibrary curl = {};
  decltype(&curl_global_init) global_init = nullptr;
  find("curl_global_init", global_init);
  find("curl_version_info", curl.version_info);
  find("curl_easy_init", curl.easy_init);
  find("curl_easy_cleanup", curl.easy_cleanup);
  find("curl_easy_reset", curl.easy_reset);
  find("curl_easy_setopt", curl.easy_setopt);
  find("curl_easy_getinfo", curl.easy_getinfo);
  find("curl_easy_strerror", curl.easy_strerror);
  find("curl_multi_init", curl.multi_init);
  find("curl_multi_cleanup", curl.multi_cleanup);
  find("curl_multi_add_handle", curl.multi_add_handle);
  find("curl_multi_remove_handle", curl.multi_remove_handle);
  find("curl_multi_perform", curl.multi_perform);
  find("curl_multi_poll", curl.multi_poll);
  find("curl_multi_info_read", curl.multi_info_read);
  find("curl_slist_append", curl.slist_append);
  find("curl_slist_free_all", curl.slist_free_all);
  // Older versions sign an upload to S3 wrongly.
  constexpr unsigned kOldestVersion = 0x075700;
  if (!whole ||
      curl.version_info(CURLVERSION_NOW)->version_num < kOldestVersion)
    return Refused("this machine's libcurl is too old for remote paths", kFix);
  if (const CURLcode code = global_init(CURL_GLOBAL_DEFAULT); code != CURLE_OK)
    return Refused("libcurl cannot start: ", curl.easy_strerror(code), kFix);
  return curl;
}

const absl::StatusOr<CurlLibrary>& LoadedCurl() {
  static const auto& curl = *new absl::StatusOr<CurlLibrary>(OpenCurl());
  return curl;
}

}  // namespace

absl::Status LoadCurl() { return LoadedCurl().status(); }

const CurlLibrary& Curl() { return *LoadedCurl(); }

}  // namespace isofeed::internal::http
