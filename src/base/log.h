#ifndef ISOFEED_SRC_BASE_LOG_H_
#define ISOFEED_SRC_BASE_LOG_H_

#include <string>

namespace isofeed::internal {

// The library's own logger, on standard error. It shows only warnings unless
// ISOFEED_LOG names another level, such as "info" or "off".
void LogInfo(const std::string& message);
void LogWarning(const std::string& message);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_LOG_H_
