#ifndef ISOFEED_SRC_API_ACCESS_H_
#define ISOFEED_SRC_API_ACCESS_H_

#include <memory>
#include <utility>

#include "isofeed/pipeline/checkpoint.h"
#include "isofeed/pipeline/iterator.h"
#include "isofeed/pipeline/recording.h"
#include "src/deliver/slot.h"

namespace isofeed::internal {

// How the library reaches inside its own public handles.
class Access {
 public:
  static const proto::Checkpoint& Of(const Checkpoint& checkpoint) {
    return *checkpoint.state_;
  }
  static const std::shared_ptr<const RecordingFile>& Of(
      const Recording& recording) {
    return recording.file_;
  }
  static Run& Of(Iterator& iterator) { return *iterator.run_; }
  static const BatchFormat& FormatOf(const Batch& batch) {
    return *batch.slice().slot->format;
  }
  static const StepPlan& PlanOf(const Batch& batch) {
    return batch.slice().slot->plan;
  }

  static Checkpoint Wrap(std::shared_ptr<const proto::Checkpoint> state) {
    return Checkpoint(std::move(state));
  }
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_API_ACCESS_H_
