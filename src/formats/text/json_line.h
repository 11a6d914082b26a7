#ifndef ISOFEED_SRC_FORMATS_TEXT_JSON_LINE_H_
#define ISOFEED_SRC_FORMATS_TEXT_JSON_LINE_H_

// Finds fields in one line of JSON, with simdjson's On-Demand parser.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "src/formats/common/spelled_number.h"

namespace isofeed::internal {

// What a line holds under one dotted name.
struct JsonValue {
  enum class Kind {
    kNull,
    kString,
    kStrings,
    kNumbers,
    kBools,
    kObject,
    kOther
  };

  Kind kind = Kind::kNull;
  // kString: its bytes. kOther: what it is, such as "a list of objects".
  std::string_view text;
  // kStrings: those of a flat list.
  std::vector<std::string_view> strings;
  // kNumbers and kBools: the values, and the extents of the lists around them.
  // An empty list is kNumbers.
  std::vector<SpelledNumber> numbers;
  std::vector<int64_t> extents;
};

// The dotted names to look for. Each has a slot, counted from 0.
class JsonNames {
 public:
  static constexpr size_t kNoSlot = SIZE_MAX;
  struct Entry {
    size_t slot = kNoSlot;
    // Whether a longer name goes on from this one.
    bool has_fields = false;
  };

  // Gives the name's slot, which is new unless it has one.
  size_t Add(std::string_view name);

  Entry Find(std::string_view name) const {
    const auto found = entries_.find(name);
    return found == entries_.end() ? Entry() : found->second;
  }

  const std::vector<std::string>& by_slot() const { return names_; }

 private:
  std::map<std::string, Entry, std::less<>> entries_;
  std::vector<std::string> names_;
};

// Keeps its buffers from line to line. It is for one thread.
class JsonLineParser {
 public:
  // Says what to do with a field: the slot for its value, if any, and whether
  // to look at the fields inside it.
  using Chooser = absl::FunctionRef<JsonNames::Entry(std::string_view name)>;
  enum class Strings { kDecode, kLeaveEmpty };

  JsonLineParser();
  ~JsonLineParser();

  // Fields that get no slot are not converted, and are checked only for valid
  // UTF-8, closed strings and balanced brackets. A line that is no JSON object
  // is Damaged().
  absl::Status Parse(std::string_view line, Chooser choose, Strings strings);

  // These describe the last line, if it was parsed without an error. A slot is
  // null if the line lacks its field. Of two fields with one name, the last
  // counts.
  const std::vector<size_t>& filled_slots() const;
  const JsonValue* ValueOf(size_t slot) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TEXT_JSON_LINE_H_
