#ifndef ISOFEED_TESTS_SUPPORT_BATCHES_H_
#define ISOFEED_TESTS_SUPPORT_BATCHES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "isofeed/isofeed.h"

namespace isofeed {

// A row as the trainer sees it, whichever replica had it.
struct SeenRow {
  // "source:record:pass", with ":offset:length" for a part, joined by spaces.
  std::string records;
  // The bytes of each feature.
  std::vector<std::string> cells;
  bool valid = true;

  bool operator==(const SeenRow&) const = default;
};

struct SeenStep {
  Position position;
  std::vector<SeenRow> rows;

  bool operator==(const SeenStep&) const = default;
};

using SeenSteps = std::vector<SeenStep>;

void PrintTo(const SeenStep& step, std::ostream* out);

std::string Describe(const std::string& source, const RecordRef& record);

// Joins the replicas' batches of up to `most` steps. Errors are thrown, with
// their message, and so fail the test.
SeenSteps Drain(Iterator& iterator, uint64_t most = kEndless,
                ChecksumLog* log = nullptr);
SeenSteps Drain(const Dataset& dataset, const IterateOptions& options = {});
// The same, with an iterator of its own for each of options.replica.count.
SeenSteps DrainSeparately(const Dataset& dataset, IterateOptions options);

// The first feature of each valid row, which must be one int64.
std::vector<int64_t> ValuesOf(const SeenSteps& steps);

// The message of the first error in building or draining, or "OK".
std::string FailureOf(const Dataset& dataset,
                      const IterateOptions& options = {});

inline Replica AllOf(int count) { return {kAllReplicas, count}; }

template <typename T>
std::string BytesOf(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()),
          values.size() * sizeof(T)};
}

}  // namespace isofeed

#endif  // ISOFEED_TESTS_SUPPORT_BATCHES_H_
