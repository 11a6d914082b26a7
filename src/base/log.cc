#include "src/base/log.h"

#include <cstdlib>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "spdlog/logger.h"
#include "spdlog/sinks/stdout_sinks.h"
#include "src/base/fork.h"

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

// A child of fork keeps the sink, so it stands outside the logger, whose lock
// guards it. It is never destroyed, as threads may log during the exit.
LogSink& ProgramsSink() {
  static auto* const sink = new LogSink;
  return *sink;
}

// It has a lock of its own, because spdlog's lock for the console is global,
// and a child of fork could find that one held for ever.
class Logger {
 public:
  Logger() { logger_.set_pattern("isofeed: %l: %v"); }

  void Log(spdlog::level::level_enum level, const std::string& message) {
    const std::lock_guard lock(mutex_);
    if (ProgramsSink()) {
      ProgramsSink()(level == spdlog::level::warn, message);
      return;
    }
    if (!std::exchange(has_level_, true)) SetLevelFromEnvironment(logger_);
    logger_.log(level, message);
  }

  void SwapSink(LogSink& sink) {
    const std::lock_guard lock(mutex_);
    ProgramsSink().swap(sink);
  }

  bool HasSink() {
    const std::lock_guard lock(mutex_);
    return ProgramsSink() != nullptr;
  }

 private:
  bool has_level_ ABSL_GUARDED_BY(mutex_) = false;
  std::mutex mutex_;
  spdlog::logger logger_ ABSL_GUARDED_BY(mutex_){
      "isofeed", std::make_shared<spdlog::sinks::stderr_sink_st>()};
};

}  // namespace

void LogInfo(const std::string& message) {
  PerProcess<Logger>().Log(spdlog::level::info, message);
}

void LogWarning(const std::string& message) {
  PerProcess<Logger>().Log(spdlog::level::warn, message);
}

void ReplaceLogSink(LogSink sink) { PerProcess<Logger>().SwapSink(sink); }

bool HasLogSink() { return PerProcess<Logger>().HasSink(); }

}  // namespace isofeed::internal
