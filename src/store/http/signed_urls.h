#ifndef ISOFEED_SRC_STORE_HTTP_SIGNED_URLS_H_
#define ISOFEED_SRC_STORE_HTTP_SIGNED_URLS_H_

// A web URL may carry a secret: a signed query, or a user and a password. It is
// taken off where the URL enters the library, and kept only in this process's
// memory, so no spec, recording, cache or message can hold it.

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/store/http/message.h"

namespace isofeed::internal::http {

// Gives a web URL without its secrets, and any other path as it is. The secrets
// then serve for the result, and for the paths below it.
//
// Parameters that are not known to be part of a signature may choose the
// object, as in "?id=7". A hash of them takes the user's place, so that such
// URLs stay apart: "https://query-0123456789abcdef@host/path".
std::string HideSecrets(const std::string& path);

// The same for patterns. The braces of one that has secrets are expanded first.
std::vector<std::string> HideSecretsOfPatterns(
    const std::vector<std::string>& patterns);

// Cuts the secrets off any URLs in a message.
std::string WithoutSecrets(std::string text);

// A request for a URL that HideSecrets gave, with its secrets put back.
absl::StatusOr<Request> RequestWithSecrets(const std::string& path);

}  // namespace isofeed::internal::http

#endif  // ISOFEED_SRC_STORE_HTTP_SIGNED_URLS_H_
