#include "src/formats/text/json_census.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "src/base/features.h"
#include "src/base/interrupt.h"
#include "src/formats/common/cell_rule.h"
#include "src/formats/opening/catalog.h"
#include "src/formats/text/json_line.h"
#include "src/store/bytes.h"
#include "src/store/scanner.h"

namespace isofeed::internal {

namespace {

// A count is named "KIND:FIELD". A kind starts with one of these letters. Those
// of numbers and bools go on with their shape, as in "i,-1,3", and kJsonOther
// with its description. From kJsonSmall on, the later letter wins in a list.
enum JsonKindLetter : char {
  kJsonNull = '0',
  kJsonEmptyList = '1',
  kJsonString = 'S',
  kJsonStrings = 'L',
  kJsonObject = 'O',
  kJsonOther = 'X',
  kJsonBool = 'b',
  kJsonSmall = 'i',
  kJsonNegative = 'n',
  kJsonOverInt64 = 'u',
  kJsonReal = 'z',
};
constexpr char kJsonObjectsCount[] = "objects";
constexpr char kJsonOverflowCount[] = "overflow";
constexpr size_t kMaxJsonNames = 4096;
constexpr size_t kMaxJsonNameBytes = 1024;

char LetterOfNumbers(const std::vector<SpelledNumber>& numbers) {
  char letter = kJsonSmall;
  for (const SpelledNumber& number : numbers) {
    const auto* integer = std::get_if<int64_t>(&number);
    letter = std::max<char>(
        letter, integer != nullptr ? (*integer < 0 ? kJsonNegative : kJsonSmall)
                : std::holds_alternative<double>(number) ? kJsonReal
                                                         : kJsonOverInt64);
  }
  return letter;
}

std::string KindOfJson(const JsonValue& value) {
  using Kind = JsonValue::Kind;
  if (value.kind == Kind::kNull) return {kJsonNull};
  if (value.kind == Kind::kString) return {kJsonString};
  if (value.kind == Kind::kStrings) return {kJsonStrings};
  if (value.kind == Kind::kObject) return {kJsonObject};
  if (value.kind == Kind::kOther)
    return char{kJsonOther} + std::string(value.text);
  if (value.numbers.empty()) return {kJsonEmptyList};
  std::string kind(1, value.kind == Kind::kBools
                          ? char{kJsonBool}
                          : LetterOfNumbers(value.numbers));
  for (size_t i = 0; i < value.extents.size(); ++i)
    absl::StrAppend(&kind, ",", i == 0 ? kVariable : value.extents[i]);
  return kind;
}

class JsonKindCounter {
 public:
  explicit JsonKindCounter(const std::vector<FileFeature>& features) {
    for (const FileFeature& feature : features) {
      if (feature.name == kAllJsonFields) {
        takes_all_ = true;
      } else {
        names_.Add(KeyOf(feature));
      }
      reads_every_line_ |= !feature.dtype.has_value() &&
                           feature.content == FileFeature::Content::kValues;
    }
  }

  // Of all that the counts depend on, besides the file.
  Stamp stamp() const {
    Stamp stamp =
        Stamp().With(uint64_t{takes_all_}).With(uint64_t{reads_every_line_});
    for (const std::string& name : names_.by_slot()) stamp = stamp.With(name);
    return stamp;
  }

  absl::StatusOr<NamedCounts> Run(const File& file, const LineIndex& index) {
    constexpr uint64_t kLinesAtOnce = 1024;
    Scanner scanner(file);
    for (uint64_t first = 0; first < index.size(); first += kLinesAtOnce) {
      ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
      const IndexWords words = index.words().Range(
          first, std::min(kLinesAtOnce, index.size() - first) + 1);
      for (size_t i = 0; i + 1 < words.size(); ++i) {
        const ByteRange line = index.RangeBetween(words[i], words[i + 1]);
        std::string_view bytes;
        ISOFEED_RETURN_IF_ERROR(
            scanner.Peek(line.offset, line.size, "a line", bytes));
        if (const absl::Status status = Add(bytes.substr(0, line.size));
            !status.ok())
          return At(status, file.name(), ": line ",
                    index.LineNumberOf(first + i));
        if (!reads_every_line_ && names_met_ == names_.by_slot().size())
          return Counts();
      }
    }
    return Counts();
  }

 private:
  JsonNames::Entry Choose(std::string_view name) {
    JsonNames::Entry entry = names_.Find(name);
    if (!takes_all_) return entry;
    if (entry.slot == JsonNames::kNoSlot) {
      if (names_.by_slot().size() >= kMaxJsonNames ||
          name.size() > kMaxJsonNameBytes) {
        overflowed_ = true;
        return entry;
      }
      entry.slot = names_.Add(name);
    }
    return {entry.slot, true};
  }

  absl::Status Add(std::string_view line) {
    const absl::Status status = parser_.Parse(
        line, [&](std::string_view name) { return Choose(name); },
        JsonLineParser::Strings::kLeaveEmpty);
    // A bad line is reported when it is read.
    if (!status.ok())
      return absl::IsDataLoss(status) ? absl::OkStatus() : status;
    ++objects_;
    kinds_.resize(names_.by_slot().size());
    for (const size_t slot : parser_.filled_slots()) {
      names_met_ += kinds_[slot].empty() ? 1 : 0;
      ++kinds_[slot][KindOfJson(*parser_.ValueOf(slot))];
    }
    return absl::OkStatus();
  }

  NamedCounts Counts() const {
    NamedCounts counts = {{kJsonObjectsCount, objects_},
                          {kJsonOverflowCount, overflowed_ ? 1 : 0}};
    for (size_t slot = 0; slot < kinds_.size(); ++slot) {
      for (const auto& [kind, lines] : kinds_[slot])
        counts[absl::StrCat(kind, ":", names_.by_slot()[slot])] = lines;
    }
    return counts;
  }

  JsonNames names_;
  bool takes_all_ = false;
  bool reads_every_line_ = false;
  JsonLineParser parser_;
  // By slot.
  std::vector<NamedCounts> kinds_;
  size_t names_met_ = 0;
  uint64_t objects_ = 0;
  bool overflowed_ = false;
};

// Kinds that one feature can take have one family, such as "i,-1" for all lists
// of numbers.
std::string FamilyOfJsonKind(std::string kind) {
  if (kind[0] > kJsonSmall) kind[0] = kJsonSmall;
  return kind;
}

}  // namespace

absl::StatusOr<NamedCounts> CountJsonKinds(const File& file,
                                           const LineIndex& index,
                                           OpenContext& context) {
  JsonKindCounter counter(context.options.features);
  ISOFEED_ASSIGN_OR_RETURN(
      const Words words,
      context.store->Index(file, "json-kinds-" + counter.stamp().ToHex(),
                           [&]() -> absl::StatusOr<IndexWords> {
                             ISOFEED_ASSIGN_OR_RETURN(const NamedCounts counts,
                                                      counter.Run(file, index));
                             return WordsOfNamedCounts(counts);
                           }));
  return NamedCountsOfWords(words, 0);
}

JsonCensus::JsonCensus(const NamedCounts& counts) {
  for (const auto& [label, count] : counts) {
    const size_t colon = label.find(':');
    if (colon != std::string::npos)
      kinds_[label.substr(colon + 1)][label.substr(0, colon)] = count;
    if (label == kJsonObjectsCount) objects_ = count;
    if (label == kJsonOverflowCount) overflowed_ = count > 0;
  }
}

std::vector<std::string> JsonCensus::Names() const {
  std::vector<std::string> names;
  for (const auto& [name, kinds] : kinds_) {
    if (!name.empty() && !kinds.contains({kJsonObject})) names.push_back(name);
  }
  return names;
}

absl::StatusOr<JsonCensus::Inferred> JsonCensus::Infer(
    const std::string& name) const {
  const NamedCounts& kinds = kinds_.at(name);
  NamedCounts families;
  uint64_t lines = 0;
  for (const auto& [kind, count] : kinds) {
    if (kind[0] == kJsonNull || kind[0] == kJsonEmptyList) continue;
    families[FamilyOfJsonKind(kind)] += count;
    lines += count;
  }
  if (families.empty()) {
    return Invalid(
        "the field ", QuoteBytes(name),
        " is always null or empty, so it has no type; give a `dtype`, "
        "or leave it out of `features`");
  }
  const auto most = std::ranges::max_element(
      families, {}, [](const auto& entry) { return entry.second; });
  const std::string& family = most->first;
  const uint64_t agreeing = most->second;
  if (family[0] == kJsonObject) {
    return Invalid("the field ", QuoteBytes(name),
                   " is an object; name a field inside it, as in ",
                   QuoteBytes(name + ".x"));
  }
  if (family[0] == kJsonOther) {
    return Invalid(
        "the field ", QuoteBytes(name), " holds ", family.substr(1),
        ", which a batch cannot hold; leave it out of `features`, or "
        "leave out `features` and parse the lines in a map");
  }
  Inferred inferred = {BytesFeature(name), family[0] == kJsonStrings, agreeing,
                       lines - agreeing};
  if (family[0] == kJsonString || inferred.joins_strings) return inferred;

  const auto has = [&](char letter) {
    return kinds.contains(letter + family.substr(1));
  };
  inferred.feature.dtype = family[0] == kJsonBool ? DType::kBool
                           : has(kJsonReal)       ? DType::kFloat64
                           : has(kJsonOverInt64) && !has(kJsonNegative)
                               ? DType::kUint64
                               : DType::kInt64;
  inferred.feature.shape.clear();
  for (const absl::string_view text : absl::StrSplit(family, ',')) {
    if (int64_t extent = 0; absl::SimpleAtoi(text, &extent))
      inferred.feature.shape.push_back(extent);
  }
  return inferred;
}

}  // namespace isofeed::internal
