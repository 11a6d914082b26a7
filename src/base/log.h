#ifndef ISOFEED_SRC_BASE_LOG_H_
#define ISOFEED_SRC_BASE_LOG_H_

#include <functional>
#include <string>

namespace isofeed::internal {

// The library's own logger, on standard error. It shows only warnings unless
// ISOFEED_LOG names another level, such as "info" or "off".
void LogInfo(const std::string& message);
void LogWarning(const std::string& message);

// Sends all messages to `sink` in place of standard error, unless it is empty.
using LogSink = std::function<void(bool is_warning, const std::string&)>;
void ReplaceLogSink(LogSink sink);
bool HasLogSink();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_LOG_H_
