#include "src/store/http/secret_cache.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <mutex>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/time/clock.h"
#include "src/base/descriptor.h"
#include "src/base/fork.h"
#include "src/base/interrupt.h"
#include "src/base/status.h"
#include "src/store/http/client.h"

namespace isofeed::internal::http {

namespace {

struct CachedSecret {
  SecretPtr secret;
  absl::Time renew_at = absl::InfinitePast();
  // Until then, a refusal is taken to be about rights, and not about age.
  absl::Time trusted_until = absl::InfinitePast();
  bool loading = false;
};

struct SecretTable {
  std::mutex mutex;
  std::map<std::string, CachedSecret> by_source ABSL_GUARDED_BY(mutex);
};

bool SameSecret(const Secret& a, const Secret& b) {
  return a.key_id == b.key_id && a.key == b.key && a.token == b.token;
}

absl::Time TimeToRenew(const Secret& secret, absl::Time now) {
  // Without a date, it is read again now and then, as its file may be updated.
  if (secret.expires == absl::InfiniteFuture()) return now + absl::Minutes(10);
  return now + std::max({secret.expires - now - absl::Minutes(5),
                         (secret.expires - now) / 2, absl::Milliseconds(100)});
}

// `refused` is the secret that a server would not take, or null.
absl::StatusOr<SecretPtr> GetSecret(const SecretSource& source,
                                    const Secret* refused) {
  SecretTable& table = PerProcess<SecretTable>();
  std::unique_lock lock(table.mutex);
  CachedSecret& cached = table.by_source[source.name];
  const auto usable = [&] {
    if (cached.secret == nullptr) return false;
    return refused == nullptr ? absl::Now() < cached.secret->expires
                              : !SameSecret(*refused, *cached.secret) ||
                                    absl::Now() < cached.trusted_until;
  };
  while (cached.loading && !usable()) {
    lock.unlock();
    ISOFEED_RETURN_IF_ERROR(Pause(Seconds(0.005)));
    lock.lock();
  }
  if (usable() && (cached.loading || absl::Now() < cached.renew_at))
    return cached.secret;

  cached.loading = true;
  lock.unlock();
  Secret loaded;
  const absl::Status status = Guarded([&]() -> absl::Status {
    ISOFEED_ASSIGN_OR_RETURN(loaded, source.load());
    return absl::OkStatus();
  });
  lock.lock();
  cached.loading = false;
  const absl::Time now = absl::Now();
  if (status.ok()) {
    if (refused != nullptr && SameSecret(*refused, loaded))
      cached.trusted_until = now + absl::Seconds(1);
    cached.renew_at = TimeToRenew(loaded, now);
    cached.secret = std::make_shared<const Secret>(std::move(loaded));
  } else if (usable()) {
    cached.renew_at = now + absl::Seconds(10);
  } else {
    return status;
  }
  return cached.secret;
}

// Reads until the other end is closed.
absl::Status ReadPipe(int pipe, const std::string& name, std::string& output) {
  constexpr size_t kMostOutputBytes = 1 << 20;
  ISOFEED_ASSIGN_OR_RETURN(const Seconds deadline, Deadline());
  const absl::Time end = absl::Now() + absl::Seconds(deadline.count());
  while (output.size() <= kMostOutputBytes && absl::Now() < end) {
    ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
    pollfd wanted = {pipe, POLLIN, 0};
    if (poll(&wanted, 1, /*timeout=*/10) <= 0) continue;
    char bytes[4096];
    const ssize_t count = read(pipe, bytes, sizeof(bytes));
    if (count == 0) return absl::OkStatus();
    if (count > 0) output.append(bytes, count);
  }
  return Refused(name, " did not end within ", deadline.count(),
                 " s and 1 MiB of output; run it by hand to see why");
}

}  // namespace

absl::StatusOr<SecretPtr> CurrentSecret(const SecretSource& source) {
  return GetSecret(source, nullptr);
}

absl::StatusOr<bool> RenewSecret(const SecretSource& source,
                                 const Secret& used) {
  ISOFEED_ASSIGN_OR_RETURN(const SecretPtr secret, GetSecret(source, &used));
  return !SameSecret(*secret, used);
}

absl::StatusOr<std::string> OutputOfCommand(const std::string& command,
                                            const std::string& name) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return FileError(name, "start it");
  const OwnedDescriptor reading(ends[0]);
  pid_t child = 0;
  {
    const OwnedDescriptor writing(ends[1]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, writing.get(), STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null",
                                     O_RDONLY, 0);
    const char* const arguments[] = {"sh", "-c", command.c_str(), nullptr};
    const int error = posix_spawn(&child, "/bin/sh", &actions, nullptr,
                                  const_cast<char* const*>(arguments), environ);
    posix_spawn_file_actions_destroy(&actions);
    errno = error;
    if (error != 0) return FileError(name, "start it");
  }
  std::string output;
  const absl::Status status = ReadPipe(reading.get(), name, output);
  if (!status.ok()) kill(child, SIGKILL);
  int result = 0;
  while (waitpid(child, &result, 0) < 0 && errno == EINTR) continue;
  ISOFEED_RETURN_IF_ERROR(status);
  if (result != 0)
    return Refused(
        name, " failed with status ",
        WIFEXITED(result) ? WEXITSTATUS(result) : 128 + WTERMSIG(result),
        "; run it by hand to see why, as you may need to log in");
  return output;
}

}  // namespace isofeed::internal::http
