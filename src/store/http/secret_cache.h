#ifndef ISOFEED_SRC_STORE_HTTP_SECRET_CACHE_H_
#define ISOFEED_SRC_STORE_HTTP_SECRET_CACHE_H_

// Credentials that are loaded on first use, and again when they grow old or are
// refused.

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace isofeed::internal::http {

struct Secret {
  // Empty for a bearer token.
  std::string key_id = {};
  std::string key = {};
  std::string token = {};
  // Where it came from, for messages. Empty if there are no credentials.
  std::string source = {};
  absl::Time expires = absl::InfiniteFuture();
};
using SecretPtr = std::shared_ptr<const Secret>;

// Where credentials come from. Sources with one name share their secret.
struct SecretSource {
  // It tells apart all settings that `load` depends on, and is never shown.
  std::string name;
  std::function<absl::StatusOr<Secret>()> load;
};

// One thread at a time loads, and the others go on with the old secret if that
// is still good.
absl::StatusOr<SecretPtr> CurrentSecret(const SecretSource& source);

// Call it when a server has refused `used`. It returns whether there now is
// another secret to try.
absl::StatusOr<bool> RenewSecret(const SecretSource& source,
                                 const Secret& used);

// What a shell command prints. Errors call it `name`, and never quote the
// command or its output.
absl::StatusOr<std::string> OutputOfCommand(const std::string& command,
                                            const std::string& name);

}  // namespace isofeed::internal::http

#endif  // ISOFEED_SRC_STORE_HTTP_SECRET_CACHE_H_
