#include "tests/remote/minio.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "src/store/file_system.h"
#include "src/store/http/bucket_service.h"
#include "src/store/http/url.h"
#include "tests/remote/http_server.h"

namespace isofeed {

namespace {

std::string MinioProgram() {
  return internal::http::FirstVariable({"ISOFEED_MINIO"});
}

std::string FreeAddress() {
  int port = 0;
  BindLoopback(port);
  return absl::StrCat("127.0.0.1:", port);
}

void MustSucceed(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

}  // namespace

bool Minio::IsInstalled() { return !MinioProgram().empty(); }

Minio::Minio(bool tls)
    : address_(FreeAddress()),
      url_((tls ? "https://" : "http://") + address_),
      environment_(url_) {
  if (tls) MakeCertificate();
  Start();
  // This is tried again until the server is ready.
  environment_.Set("ISOFEED_REMOTE_DEADLINE", "90");
  const absl::StatusOr<internal::http::Reply> reply =
      internal::http::SendToBucket(
          internal::http::S3Service(),
          {.path = "s3://bucket",
           .to_bucket = true,
           .request = {.method = "PUT", .headers = {"Content-Length: 0"}}});
  if (reply.ok() && (reply->ok() || reply->code == 409)) return;
  Stop();
  throw std::runtime_error(
      absl::StrCat("MinIO did not start: ",
                   reply.ok() ? reply->body : reply.status().ToString(), "\n",
                   ReadWholeFile(dir_ / "log")));
}

Minio::~Minio() { Stop(); }

void Minio::MakeCertificate() {
  const std::string make =
      "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
      "-days 2 ";
  const std::string command = absl::StrCat(
      "cd '", dir_.path(), "' && exec 2>log && mkdir certs && ", make,
      "-subj /CN=authority -keyout authority.key -out authority.crt && ", make,
      "-subj /CN=server -keyout certs/private.key -out certs/public.crt "
      "-CA authority.crt -CAkey authority.key "
      "-addext subjectAltName=IP:127.0.0.1 "
      "-addext basicConstraints=CA:FALSE");
  if (std::system(command.c_str()) != 0)
    throw std::runtime_error("openssl failed: " + ReadWholeFile(dir_ / "log"));
  environment_.Set("AWS_CA_BUNDLE", authority_file());
}

void Minio::Start() {
  environment_.Set("MINIO_ROOT_USER", RemoteEnvironment::kKeyId);
  environment_.Set("MINIO_ROOT_PASSWORD", RemoteEnvironment::kSecretKey);
  for (const char* name :
       {"MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"})
    environment_.Set(name, "off");
  const std::string program = MinioProgram();
  const std::string log = dir_ / "log";
  const std::string certificates = dir_ / "certs";
  const std::string data = dir_ / "data";
  process_ = fork();
  if (process_ < 0) throw std::runtime_error("cannot fork");
  if (process_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int output = open(log.c_str(), O_WRONLY | O_CREAT, 0600);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  execl(program.c_str(), "minio", "server", "--quiet", "--address",
        address_.c_str(), "--certs-dir", certificates.c_str(), "--config-dir",
        dir_.path().c_str(), data.c_str(), nullptr);
  _exit(127);
}

void Minio::Stop() {
  kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
}

void Minio::Upload(const std::string& folder, const std::string& path) {
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    const auto file = internal::FileSystemOf(path).Replace(
        internal::JoinPath(path, entry.path().lexically_relative(folder)));
    MustSucceed(file.status());
    MustSucceed((*file)->Append(ReadWholeFile(entry.path())));
    MustSucceed((*file)->Commit());
  }
}

}  // namespace isofeed
