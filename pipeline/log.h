#ifndef ISOFEED_PIPELINE_LOG_H_
#define ISOFEED_PIPELINE_LOG_H_

// Redirects what the library would write to standard error. Each setting holds
// for the whole process, and an empty std::function restores the default.
//
// The library calls your functions from its own threads, one call at a time,
// and never after they have been replaced. They must not throw, or call into
// isofeed.

#include <functional>
#include <string>

#include "isofeed/pipeline/prepare.h"

namespace isofeed {

enum class LogLevel { kInfo, kWarning };

// `sink` gets the messages of every level, whatever ISOFEED_LOG says. While it
// is set, the library writes nothing to standard error.
void SetLogSink(std::function<void(LogLevel, const std::string&)> sink);

// `callback` gets the progress of each pass over the data, such as indexing, a
// few times a second and when the pass is done. During a Prepare that has
// PrepareOptions::on_progress, that function is called instead.
void SetProgressCallback(std::function<void(const PrepareProgress&)> callback);

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_LOG_H_
