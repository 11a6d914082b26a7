#ifndef ISOFEED_SRC_FORMATS_TEXT_JSON_CENSUS_H_
#define ISOFEED_SRC_FORMATS_TEXT_JSON_CENSUS_H_

// Infers the features of JSONL fields from every line of every file. The counts
// of the files are summed, so neither their order nor the threads matter.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "src/formats/format.h"
#include "src/formats/text/line_index.h"

namespace isofeed::internal {

// A feature of this name stands for all the fields that a batch can hold.
inline constexpr std::string_view kAllJsonFields = "*";

// Counts the kinds of value under each name that the options ask for. If all
// have a dtype, it stops as soon as it has met each name.
absl::StatusOr<NamedCounts> CountJsonKinds(const File& file,
                                           const LineIndex& index,
                                           OpenContext& context);

// The sum of those counts.
class JsonCensus {
 public:
  explicit JsonCensus(const NamedCounts& counts);

  // The lines that were counted and are JSON objects.
  uint64_t objects() const { return objects_; }
  // Whether some file has more different names than are counted.
  bool overflowed() const { return overflowed_; }
  bool Has(const std::string& name) const { return kinds_.contains(name); }

  // Sorted, and without the names of objects.
  std::vector<std::string> Names() const;

  struct Inferred {
    Feature feature;
    // Whether the field is a list of strings, which the feature joins.
    bool joins_strings = false;
    // How many lines hold a value that the feature takes, and how many another.
    uint64_t agreeing = 0;
    uint64_t disagreeing = 0;
  };
  // Goes by the kind that most lines hold. Requires Has(name).
  absl::StatusOr<Inferred> Infer(const std::string& name) const;

 private:
  std::map<std::string, NamedCounts> kinds_;
  uint64_t objects_ = 0;
  bool overflowed_ = false;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TEXT_JSON_CENSUS_H_
