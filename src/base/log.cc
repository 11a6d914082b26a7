#include "src/base/log.h"

#include <cstdlib>
#include <memory>

#include "spdlog/logger.h"
#include "spdlog/sinks/stdout_sinks.h"

namespace isofeed::internal {

namespace {

spdlog::logger& Logger() {
  // Never destroyed: workers may log while the process exits.
  static spdlog::logger* const logger = [] {
    auto* made = new spdlog::logger(
        "isofeed", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    const char* level = std::getenv("ISOFEED_LOG");
    made->set_level(level == nullptr ? spdlog::level::warn
                                     : spdlog::level::from_str(level));
    made->set_pattern("isofeed: %l: %v");
    return made;
  }();
  return *logger;
}

}  // namespace

void LogInfo(const std::string& message) {
  Logger().log(spdlog::level::info, message);
}

void LogWarning(const std::string& message) {
  Logger().log(spdlog::level::warn, message);
}

}  // namespace isofeed::internal
