#include "src/base/log.h"

#include <cstdlib>
#include <memory>
#include <mutex>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "spdlog/logger.h"
#include "spdlog/sinks/stdout_sinks.h"
#include "src/base/threads.h"

namespace isofeed::internal {

namespace {

void SetLevelFromEnvironment(spdlog::logger& logger) {
  logger.set_level(spdlog::level::warn);
  const char* given = std::getenv("ISOFEED_LOG");
  if (given == nullptr || *given == '\0') return;
  const std::string name = absl::AsciiStrToLower(given);
  const spdlog::level::level_enum level = spdlog::level::from_str(name);
  // spdlog takes any name that it does not know for "off".
  if (level != spdlog::level::off || name == "off") {
    logger.set_level(level);
  } else {
    logger.log(spdlog::level::warn,
               absl::StrCat("ISOFEED_LOG is \"", given,
                            "\"; give info, warning or off"));
  }
}

// It has a lock of its own, because spdlog's lock for the console is global,
// and a child of fork could find that one held for ever.
class Logger {
 public:
  Logger() {
    logger_.set_pattern("isofeed: %l: %v");
    SetLevelFromEnvironment(logger_);
  }

  void Log(spdlog::level::level_enum level, const std::string& message) {
    const std::lock_guard lock(mutex_);
    logger_.log(level, message);
  }

 private:
  std::mutex mutex_;
  spdlog::logger logger_{"isofeed",
                         std::make_shared<spdlog::sinks::stderr_sink_st>()};
};

}  // namespace

void LogInfo(const std::string& message) {
  PerProcess<Logger>().Log(spdlog::level::info, message);
}

void LogWarning(const std::string& message) {
  PerProcess<Logger>().Log(spdlog::level::warn, message);
}

}  // namespace isofeed::internal
