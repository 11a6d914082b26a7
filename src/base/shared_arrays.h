#ifndef ISOFEED_SRC_BASE_SHARED_ARRAYS_H_
#define ISOFEED_SRC_BASE_SHARED_ARRAYS_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "isofeed/pipeline/sources.h"

namespace isofeed::internal {

class RecordSource;

// Arrays that a binding gives to several datasets, through Bindings::sources.
// MakeUserSource opens them once as FromArrays would, and so these datasets
// share their passes. It calls none of the methods of Source.
struct SharedArrays final : Source {
  Schema schema() const override { return {}; }
  uint64_t size() const override { return 0; }
  absl::Status Read(absl::Span<const uint64_t> /*records*/,
                    absl::Span<RowWriter> /*rows*/) const override {
    return absl::InternalError("shared arrays were not opened");
  }

  // For messages.
  std::string name;
  std::vector<Array> arrays;

  mutable std::once_flag opening;
  mutable absl::StatusOr<std::shared_ptr<const RecordSource>> opened;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_SHARED_ARRAYS_H_
