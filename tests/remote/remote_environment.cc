#include "tests/remote/remote_environment.h"

#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "absl/strings/ascii.h"

namespace isofeed {

RemoteEnvironment::RemoteEnvironment(const std::string& endpoint) {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    names.push_back(text.substr(0, text.find('=')));
  }
  for (const std::string& name : names) {
    if (absl::AsciiStrToLower(name).ends_with("_proxy")) Set(name, "");
    for (const char* start :
         {"AWS_", "HF_", "HUGGING_FACE_", "GOOGLE_", "ISOFEED_GCS_", "MINIO_",
          "SSL_CERT_", "CURL_CA_", "ISOFEED_REMOTE_"}) {
      if (name.starts_with(start)) Set(name, "");
    }
  }
  for (const char* name :
       {"AWS_ENDPOINT_URL", "STORAGE_EMULATOR_HOST", "HF_ENDPOINT"})
    Set(name, endpoint);
  for (const char* name :
       {"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "HF_TOKEN_PATH"})
    Set(name, "/dev/null");
  Set("AWS_ACCESS_KEY_ID", kKeyId);
  Set("AWS_SECRET_ACCESS_KEY", kSecretKey);
  Set("AWS_EC2_METADATA_DISABLED", "true");
}

RemoteEnvironment::~RemoteEnvironment() {
  for (const auto& [name, value] : before_) {
    if (value.has_value()) {
      setenv(name.c_str(), value->c_str(), 1);
    } else {
      unsetenv(name.c_str());
    }
  }
}

void RemoteEnvironment::Set(const std::string& name, const std::string& value) {
  const char* const old = std::getenv(name.c_str());
  before_.emplace(
      name, old == nullptr ? std::nullopt : std::optional<std::string>(old));
  if (value.empty()) {
    unsetenv(name.c_str());
  } else {
    setenv(name.c_str(), value.c_str(), 1);
  }
}

}  // namespace isofeed
