#include "src/base/log.h"

#include <cstdlib>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "spdlog/logger.h"
#include "spdlog/sinks/stdout_sinks.h"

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

spdlog::logger& Logger() {
  // Never destroyed: workers may log while the process exits.
  static spdlog::logger* const logger = [] {
    auto* made = new spdlog::logger(
        "isofeed", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("isofeed: %l: %v");
    SetLevelFromEnvironment(*made);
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
