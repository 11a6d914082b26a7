#ifndef ISOFEED_TESTS_REMOTE_MINIO_H_
#define ISOFEED_TESTS_REMOTE_MINIO_H_

#include <sys/types.h>

#include <string>

#include "tests/remote/remote_environment.h"
#include "tests/support/temp_dir.h"

namespace isofeed {

// A MinIO server of the test's own on 127.0.0.1, with an empty bucket called
// "bucket". While it lives, s3:// paths lead to it. Errors are thrown.
class Minio {
 public:
  static constexpr char kHowToInstall[] =
      "MinIO is missing; export ISOFEED_MINIO=$(.ci/minio)";
  static bool IsInstalled();

  // With `tls`, its certificate is signed by a new authority, which
  // AWS_CA_BUNDLE then names.
  explicit Minio(bool tls = false);
  Minio(const Minio&) = delete;
  Minio& operator=(const Minio&) = delete;
  ~Minio();

  const std::string& url() const { return url_; }
  std::string authority_file() const { return dir_ / "authority.crt"; }
  RemoteEnvironment& environment() { return environment_; }

  // Copies the files below a local folder to below an s3:// path.
  static void Upload(const std::string& folder, const std::string& path);

 private:
  void MakeCertificate();
  void Start();
  void Stop();

  TempDir dir_;
  const std::string address_;
  const std::string url_;
  RemoteEnvironment environment_;
  pid_t process_ = 0;
};

}  // namespace isofeed

#endif  // ISOFEED_TESTS_REMOTE_MINIO_H_
