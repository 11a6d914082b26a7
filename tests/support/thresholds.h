#ifndef ISOFEED_TESTS_SUPPORT_THRESHOLDS_H_
#define ISOFEED_TESTS_SUPPORT_THRESHOLDS_H_

#include "src/base/thresholds.h"

namespace isofeed {

// While it lives, a few dozen records take the paths that are meant for
// billions.
class TinyThresholds {
 public:
  TinyThresholds() {
    internal::CurrentThresholds() = {.stored_index_bytes = 1,
                                     .catalog_files = 2,
                                     .checked_at_once_bytes = 0,
                                     .part_records = 37,
                                     .stored_pass_records = 1,
                                     .summarised_parts = 1,
                                     .plain_table_records = 0,
                                     .listed_filter_rows = 0,
                                     .listed_document_rows = 0};
  }
  TinyThresholds(const TinyThresholds&) = delete;
  TinyThresholds& operator=(const TinyThresholds&) = delete;
  ~TinyThresholds() { internal::CurrentThresholds() = usual_; }

 private:
  internal::Thresholds usual_ = internal::CurrentThresholds();
};

}  // namespace isofeed

#endif  // ISOFEED_TESTS_SUPPORT_THRESHOLDS_H_
