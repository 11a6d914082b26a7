#ifndef ISOFEED_SRC_FORMATS_TFRECORD_EXAMPLE_SCHEMA_H_
#define ISOFEED_SRC_FORMATS_TFRECORD_EXAMPLE_SCHEMA_H_

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "src/formats/common/cell_rule.h"
#include "src/formats/tfrecord/example_wire.h"

namespace isofeed::internal {

// How one feature is read from Examples.
struct ExampleColumn {
  CellRule rule;
  std::string key;
  // Empty for a key that the sample lacks, which may then be in either.
  std::optional<Section> section;
  FileFeature::Content content = FileFeature::Content::kValues;
  // What each step must be, so that nothing is read in the wrong shape.
  ValueKind kind = ValueKind::kNone;
  std::optional<size_t> step_values = {};
  bool one_string = false;
};

// Learns keys, kinds and counts from a sample of records.
class ExampleSurvey {
 public:
  void Add(std::string_view payload);

  // Whether most records were Examples and nothing else, some with features.
  bool found_examples() const {
    return !keys_.empty() && 2 * examples_ >= records_;
  }

  // The columns for `wanted`, or for every key if it is empty.
  absl::StatusOr<std::vector<ExampleColumn>> Columns(
      std::vector<FileFeature> wanted) const;

 private:
  using Key = std::pair<std::string, Section>;

  struct KeyStats {
    // The most common one.
    ValueKind kind() const;
    // The count of values that every step had, if there is one.
    std::optional<size_t> step_values() const {
      return fewest == most && most > 0 ? std::optional(most) : std::nullopt;
    }

    std::array<uint64_t, 4> steps_of_kind = {};
    // Those in which it has a kind, and the latest of them.
    uint64_t records = 0;
    uint64_t last_record = 0;
    // Values in a step.
    size_t fewest = SIZE_MAX;
    size_t most = 0;
  };

  std::vector<FileFeature> AllFeatures() const;
  Feature StoredFeature(Section section, const KeyStats& stats) const;
  absl::StatusOr<ExampleColumn> Column(const FileFeature& wanted) const;
  absl::Status NoSuchKey(const std::string& key, const char* advice) const;

  std::map<Key, KeyStats> keys_;
  uint64_t records_ = 0;
  uint64_t examples_ = 0;
  bool too_many_keys_ = false;
};

// A description that gives the same column without a sample.
FileFeature Describe(const ExampleColumn& column);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TFRECORD_EXAMPLE_SCHEMA_H_
