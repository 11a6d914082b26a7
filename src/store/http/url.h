#ifndef ISOFEED_SRC_STORE_HTTP_URL_H_
#define ISOFEED_SRC_STORE_HTTP_URL_H_

#include <sys/socket.h>

#include <string>
#include <string_view>

namespace isofeed::internal::http {

// Percent-encodes all but letters, digits, "-._~" and the characters of `keep`.
std::string PercentEncode(std::string_view text, std::string_view keep = "");

std::string PercentDecode(std::string_view text);

// "scheme://host:port", without a user or a password, so it may be shown.
std::string OriginOf(std::string_view url);

// Whether an address is in a range where clouds serve a machine's own
// credentials. No connection is ever made to one.
bool IsMetadataAddress(const sockaddr& address);

// The value of the first of these variables that is set and not empty.
std::string FirstVariable(std::initializer_list<const char*> names);

}  // namespace isofeed::internal::http

#endif  // ISOFEED_SRC_STORE_HTTP_URL_H_
