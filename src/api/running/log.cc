#include "isofeed/pipeline/log.h"

#include <utility>

#include "src/base/log.h"
#include "src/store/progress.h"

namespace isofeed {

void SetLogSink(std::function<void(LogLevel, const std::string&)> sink) {
  if (!sink) return internal::ReplaceLogSink(nullptr);
  internal::ReplaceLogSink(
      [sink = std::move(sink)](bool is_warning, const std::string& message) {
        sink(is_warning ? LogLevel::kWarning : LogLevel::kInfo, message);
      });
}

void SetProgressCallback(std::function<void(const PrepareProgress&)> callback) {
  using internal::Progress;
  if (!callback) return Progress::ReplaceListener(nullptr);
  Progress::ReplaceListener(
      [callback = std::move(callback)](const Progress::State& state) {
        callback({state.activity, state.unit_name(), state.done, state.total});
      });
}

}  // namespace isofeed
