#ifndef ISOFEED_PIPELINE_LOG_H_
#define ISOFEED_PIPELINE_LOG_H_

// Takes over what the library would write to standard error. These functions
// hold for the whole process, and an empty one restores the default.
//
// The library calls them from its own threads, one call at a time, and never
// after they have been replaced. They must not throw, or call into isofeed.

#include <functional>
#include <string>

#include "isofeed/pipeline/prepare.h"

namespace isofeed {

enum class LogLevel { kInfo, kWarning };

// `sink` gets the messages of every level, whatever ISOFEED_LOG says. While it
// is set, the library writes nothing to standard error.
void SetLogSink(std::function<void(LogLevel, const std::string&)> sink);

// `callback` hears of each pass over the data, such as indexing, a few times a
// second and when it is done. PrepareOptions::on_progress takes its place for
// one Prepare.
void SetProgressCallback(std::function<void(const PrepareProgress&)> callback);

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_LOG_H_
