#include "src/store/http/url.h"

#include <netinet/in.h>

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"

namespace isofeed::internal::http {

std::string PercentEncode(std::string_view text, std::string_view keep) {
  constexpr std::string_view kUnreserved = "-._~";
  std::string encoded;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || kUnreserved.find(c) != std::string::npos ||
        keep.find(c) != std::string::npos) {
      encoded += c;
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", static_cast<uint8_t>(c));
    }
  }
  return encoded;
}

std::string PercentDecode(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t byte = text[i];
    if (byte == '%' && i + 2 < text.size() &&
        absl::ascii_isxdigit(text[i + 1]) &&
        absl::ascii_isxdigit(text[i + 2])) {
      std::from_chars(&text[i + 1], &text[i + 1] + 2, byte, 16);
      i += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

std::string OriginOf(std::string_view url) {
  const size_t scheme_end = url.find("://");
  if (scheme_end == std::string_view::npos) return "";
  std::string_view host = url.substr(scheme_end + 3);
  host = host.substr(0, host.find_first_of("/?#"));
  host.remove_prefix(host.rfind('@') + 1);
  return absl::AsciiStrToLower(
      std::string(url.substr(0, scheme_end + 3)).append(host));
}

bool IsMetadataAddress(const sockaddr& address) {
  const auto is_link_local = [](const void* ipv4) {
    return std::memcmp(ipv4, "\xA9\xFE", 2) == 0;  // 169.254.0.0/16
  };
  if (address.sa_family == AF_INET)
    return is_link_local(
        &reinterpret_cast<const sockaddr_in&>(address).sin_addr);
  if (address.sa_family != AF_INET6) return false;
  const in6_addr& ipv6 =
      reinterpret_cast<const sockaddr_in6&>(address).sin6_addr;
  if (IN6_IS_ADDR_V4MAPPED(&ipv6)) return is_link_local(&ipv6.s6_addr[12]);
  // AWS uses fd00:ec2::/32, and Google Cloud fd20:ce::/32.
  return std::memcmp(&ipv6, "\xFD\x00\x0E\xC2", 4) == 0 ||
         std::memcmp(&ipv6, "\xFD\x20\x00\xCE", 4) == 0;
}

std::string FirstVariable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* const value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return "";
}

}  // namespace isofeed::internal::http
