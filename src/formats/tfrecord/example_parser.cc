#include "src/formats/tfrecord/example_parser.h"

#include <algorithm>

#include "src/base/features.h"

namespace isofeed::internal {

namespace {

// Where a record holds one key's value, in each section. Null if it does not.
struct FoundValue {
  const char* data;
  size_t size;
};

absl::Status MalformedExample() {
  return Damaged(
      "it is not a valid Example; to read payloads as bytes, set `raw: true`");
}

// Every writer makes a Feature one list with one field. This fills a cell from
// that, and returns false for anything else.
[[gnu::always_inline]] inline bool PutUsualFeature(const ExampleColumn& column,
                                                   std::string_view bytes,
                                                   size_t row, size_t feature,
                                                   RowSink& sink) {
  const CellRule& rule = column.rule;
  if (column.kind == ValueKind::kNone ||
      !Unwrap(static_cast<int>(column.kind), bytes) || !Unwrap(1, bytes))
    return false;
  if (column.kind != ValueKind::kInt64) {
    if (!rule.Fits(bytes.size())) return false;
    rule.variable() ? sink.Borrow(row, feature, bytes.data(), bytes.size())
                    : sink.PutWarm(row, feature, bytes.data(), bytes.size());
    return true;
  }
  size_t size = rule.unit();
  if (rule.variable()) {
    // Each varint has one byte without the top bit.
    size = rule.width() *
           std::count_if(bytes.begin(), bytes.end(),
                         [](char byte) { return (byte & 0x80) == 0; });
    if (!rule.Fits(size) || size > kMaxCellBytes) return false;
  }
  std::byte* cell = sink.Allocate(row, feature, size);
  WireReader packed(bytes);
  uint64_t value = 0;
  for (size_t at = 0; at < size; at += rule.width()) {
    if (!packed.ReadVarint(value) ||
        !rule.StoreInteger(static_cast<int64_t>(value), cell + at))
      return false;
  }
  return packed.done();
}

// Fills one cell from the value of its key, in any layout.
class ExampleCell {
 public:
  ExampleCell(const ExampleColumn& column, Section section,
              std::string_view value, size_t row, size_t feature, RowSink& sink)
      : column_(column),
        rule_(column.rule),
        section_(section),
        value_(value),
        row_(row),
        feature_(feature),
        sink_(sink) {}

  [[gnu::noinline]] absl::Status Put() {
    ISOFEED_RETURN_IF_ERROR(Measure());
    if (section_ == Section::kContext ? kind_ == ValueKind::kNone : steps_ == 0)
      return rule_.PutMissing(row_, feature_, sink_);
    if (column_.content == FileFeature::Content::kStepLengths) {
      return PutIntegers(steps_, [](const ValueList& step, const auto& put) {
        size_t count = 0;
        return step.Count(count) && put(static_cast<int64_t>(count));
      });
    }
    if (column_.content == FileFeature::Content::kStringLengths) {
      if (kind_ > ValueKind::kBytes) return WrongKind(kind_);
      return PutIntegers(values_, [](const ValueList& step, const auto& put) {
        return step.ForEachRun([&](std::string_view string) {
          return put(static_cast<int64_t>(string.size()));
        });
      });
    }
    const DType dtype = rule_.feature().dtype;
    if (kind_ != ValueKind::kInt64) {
      return kind_ == ValueKind::kFloat && dtype != DType::kFloat32
                 ? WrongKind(kind_)
                 : PutRuns();
    }
    if (IsFloat(dtype)) return WrongKind(kind_);
    return PutIntegers(values_, [](const ValueList& step, const auto& put) {
      return step.ForEachInteger(put);
    });
  }

 private:
  template <typename... Parts>
  absl::Status Bad(const Parts&... why) const {
    return Damaged("feature \"", ToString({rule_.feature()}), "\" ", why...);
  }

  absl::Status WrongKind(ValueKind kind) const {
    return Bad("is stored as ", NameOf(kind),
               " here; read files of different kinds as different sources");
  }

  // Checks the whole value, and counts it.
  absl::Status Measure() {
    absl::Status status;
    const bool valid =
        ForEachStep(section_, value_, [&](const ValueList& step) {
          size_t count = 0;
          if (!step.Count(count)) return false;
          const ValueKind expected =
              kind_ != ValueKind::kNone ? kind_ : column_.kind;
          if (step.kind() != ValueKind::kNone) {
            if (expected != ValueKind::kNone && step.kind() != expected)
              status = WrongKind(step.kind());
            kind_ = step.kind();
          }
          if (count != column_.step_values.value_or(count)) {
            status = Bad("has ", count, " values in step ", steps_,
                         "; give the shape -1 in `features`, and read its "
                         "STEP_LENGTHS too");
          }
          if (column_.one_string && kind_ == ValueKind::kBytes && count > 1)
            status = Bad("has ", count,
                         " strings; give its dtype in `features`, and read its "
                         "STRING_LENGTHS too");
          ++steps_;
          values_ += count;
          return status.ok();
        });
    return valid || !status.ok() ? status : MalformedExample();
  }

  // Strings and floats are stored as they are delivered.
  absl::Status PutRuns() {
    const auto for_each_run = [&](const auto& visit) {
      ForEachStep(section_, value_, [&](const ValueList& step) {
        return step.ForEachRun([&](std::string_view run) {
          visit(run);
          return true;
        });
      });
    };
    size_t bytes = 0;
    for_each_run([&](std::string_view run) { bytes += run.size(); });
    if (!rule_.Fits(bytes))
      return kind_ == ValueKind::kFloat ? rule_.Misfit(values_, "values")
                                        : rule_.Misfit(bytes, "bytes");
    char* next = reinterpret_cast<char*>(sink_.Allocate(row_, feature_, bytes));
    char* const end = next + bytes;
    // The bound matters if another process rewrites a mapped file.
    for_each_run(
        [&](std::string_view run) { next += run.copy(next, end - next); });
    return absl::OkStatus();
  }

  // `produce(step, put)` calls put(integer) for each integer of a step.
  template <typename Produce>
  absl::Status PutIntegers(size_t count, const Produce& produce) {
    const size_t bytes = count * rule_.width();
    if (!rule_.Fits(bytes) || bytes > kMaxCellBytes)
      return rule_.Misfit(count, "values");
    std::byte* next = sink_.Allocate(row_, feature_, bytes);
    std::byte* const end = next + bytes;
    int64_t last = 0;
    const auto put = [&](int64_t value) {
      last = value;
      return next != end &&
             rule_.StoreInteger(value,
                                std::exchange(next, next + rule_.width()));
    };
    const bool stored =
        ForEachStep(section_, value_,
                    [&](const ValueList& step) { return produce(step, put); });
    return stored ? absl::OkStatus() : rule_.OutOfRange(last);
  }

  const ExampleColumn& column_;
  const CellRule& rule_;
  Section section_;
  std::string_view value_;
  size_t row_;
  size_t feature_;
  RowSink& sink_;

  ValueKind kind_ = ValueKind::kNone;
  size_t steps_ = 0;
  size_t values_ = 0;
};

}  // namespace

ExampleParser::ExampleParser(std::vector<ExampleColumn> columns)
    : columns_(std::move(columns)) {
  for (const ExampleColumn& column : columns_)
    key_of_column_.push_back(keys_.Add(column.key));
}

absl::Status ExampleParser::Parse(std::string_view example, size_t row,
                                  RowSink& sink) const {
  const auto slot = [](size_t key, Section section) {
    return 2 * key + static_cast<size_t>(section);
  };
  std::array<FoundValue, 128> on_stack;
  const size_t slots = 2 * keys_.size();
  FoundValue* found = slots <= on_stack.size()
                          ? on_stack.data()
                          : sink.arena().Array<FoundValue>(slots).data();
  for (size_t i = 0; i < slots; ++i) found[i].data = nullptr;

  // Of two entries with one key, the last counts. So it does no harm that the
  // second walk repeats what the first has seen.
  const auto note = [&](Section section, std::string_view key,
                        std::string_view value) __attribute__((always_inline)) {
    const size_t number = keys_.Find(key);
    if (number != KeyTable::kAbsent)
      found[slot(number, section)] = {value.data(), value.size()};
    return true;
  };
  if (!ForEachUsualEntry(example,
                         [&](std::string_view key, std::string_view value) {
                           note(Section::kContext, key, value);
                         }) &&
      !ForEachExampleEntry(example, note)) {
    return MalformedExample();
  }

  for (size_t feature = 0; feature < columns_.size(); ++feature) {
    if (!sink.wants(feature)) continue;
    const ExampleColumn& column = columns_[feature];
    const size_t key = key_of_column_[feature];
    const Section section = column.section.value_or(
        found[slot(key, Section::kContext)].data != nullptr
            ? Section::kContext
            : Section::kFeatureLists);
    const FoundValue& value = found[slot(key, section)];
    if (value.data == nullptr) {
      ISOFEED_RETURN_IF_ERROR(column.rule.PutMissing(row, feature, sink));
      continue;
    }
    const std::string_view bytes(value.data, value.size);
    if (section == Section::kContext &&
        PutUsualFeature(column, bytes, row, feature, sink))
      continue;
    // That attempt may have allocated too little.
    if (column.rule.variable()) sink.Borrow(row, feature, nullptr, 0);
    ISOFEED_RETURN_IF_ERROR(
        ExampleCell(column, section, bytes, row, feature, sink).Put());
  }
  return absl::OkStatus();
}

}  // namespace isofeed::internal
