#ifndef ISOFEED_TESTS_REMOTE_REMOTE_ENVIRONMENT_H_
#define ISOFEED_TESTS_REMOTE_REMOTE_ENVIRONMENT_H_

#include <map>
#include <optional>
#include <string>

namespace isofeed {

// While it lives, every kind of remote path leads to `endpoint` with dummy
// keys, and no proxy or credential of the user's is in effect. Children inherit
// that.
class RemoteEnvironment {
 public:
  static constexpr char kKeyId[] = "dummy-key-id";
  static constexpr char kSecretKey[] = "dummy-secret-key";

  explicit RemoteEnvironment(const std::string& endpoint);
  RemoteEnvironment(const RemoteEnvironment&) = delete;
  RemoteEnvironment& operator=(const RemoteEnvironment&) = delete;
  ~RemoteEnvironment();

  // An empty value unsets the variable. All is undone in the end.
  void Set(const std::string& name, const std::string& value);

 private:
  std::map<std::string, std::optional<std::string>> before_;
};

}  // namespace isofeed

#endif  // ISOFEED_TESTS_REMOTE_REMOTE_ENVIRONMENT_H_
