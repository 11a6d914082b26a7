#ifndef ISOFEED_SRC_STORE_HTTP_AWS_SETTINGS_H_
#define ISOFEED_SRC_STORE_HTTP_AWS_SETTINGS_H_

// What AWS's variables and shared files say.

#include <string>

#include "absl/status/statusor.h"
#include "src/store/http/secret_cache.h"

namespace isofeed::internal::http {

struct AwsSettings {
  std::string region;
  // Empty for AWS itself.
  std::string endpoint;
  // "path", "virtual", or anything else for the usual choice.
  std::string addressing_style;
  SecretSource credentials;
};

// The files are read again only when a variable has changed, or to renew the
// credentials.
absl::StatusOr<AwsSettings> CurrentAwsSettings();

}  // namespace isofeed::internal::http

#endif  // ISOFEED_SRC_STORE_HTTP_AWS_SETTINGS_H_
