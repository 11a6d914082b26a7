#include "src/formats/tables/arrow_module/flatten.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "arrow/array.h"
#include "arrow/compute/api_vector.h"
#include "arrow/compute/exec.h"
#include "arrow/extension_type.h"

namespace isofeed::internal {

namespace {

// Goes down from a column's array to a leaf. The rows' offsets always count the
// items of the array that has been reached.
class Flattener {
 public:
  Flattener(std::shared_ptr<arrow::Array> array, const LeafPath& path,
            const ColumnRequest& request, GroupMemory& memory)
      : array_(std::move(array)),
        path_(path),
        part_(request.part),
        extents_(request.extents.empty() ? path.extents : request.extents),
        memory_(memory) {
    cells_.rows = array_->length();
  }

  Cells Run() && {
    do {
      // Unlike ValidateFull, this reads none of the values of a mapped file.
      Check(array_->Validate());
      memory_.pool.CheckRoom(array_->length(), 1);
    } while (Descend());
    if (part_ == ColumnRequest::Part::kStepLengths) {
      cells_.offsets.swap(step_offsets_);
      PutLengths(step_offsets_);
    }
    return std::move(cells_);
  }

 private:
  using Type = arrow::Type;
  using State = Cells::State;

  template <typename Array>
  const Array& As() const {
    return static_cast<const Array&>(*array_);
  }

  // Takes one step, and returns false if that was the last.
  bool Descend() {
    switch (array_->type_id()) {
      case Type::EXTENSION:
        array_ = As<arrow::ExtensionArray>().storage();
        return true;
      case Type::STRUCT:
        EnterStruct();
        return true;
      case Type::DICTIONARY:
        ExpandDictionary();
        return true;
      case Type::RUN_END_ENCODED:
        ExpandRuns();
        return true;
      case Type::MAP:
      case Type::LIST:
        EnterList(WithOffsetsChecked<arrow::ListArray>());
        return true;
      case Type::LARGE_LIST:
        EnterList(WithOffsetsChecked<arrow::LargeListArray>());
        return true;
      case Type::LIST_VIEW:
        EnterList(Validated<arrow::ListViewArray>());
        return true;
      case Type::LARGE_LIST_VIEW:
        EnterList(Validated<arrow::LargeListViewArray>());
        return true;
      case Type::FIXED_SIZE_LIST:
        EnterList(As<arrow::FixedSizeListArray>());
        return true;
      default:
        TakeLeaf();
        return false;
    }
  }

  void TakeLeaf() {
    switch (array_->type_id()) {
      case Type::STRING:
      case Type::BINARY:
        return TakeStrings(WithOffsetsChecked<arrow::BinaryArray>());
      case Type::LARGE_STRING:
      case Type::LARGE_BINARY:
        return TakeStrings(WithOffsetsChecked<arrow::LargeBinaryArray>());
      case Type::STRING_VIEW:
      case Type::BINARY_VIEW:
        return TakeStrings(Validated<arrow::BinaryViewArray>());
      case Type::FIXED_SIZE_BINARY:
        return TakeStrings(As<arrow::FixedSizeBinaryArray>());
      case Type::DECIMAL32:
        return TakeDecimals(As<arrow::Decimal32Array>());
      case Type::DECIMAL64:
        return TakeDecimals(As<arrow::Decimal64Array>());
      case Type::DECIMAL128:
        return TakeDecimals(As<arrow::Decimal128Array>());
      case Type::DECIMAL256:
        return TakeDecimals(As<arrow::Decimal256Array>());
      case Type::NA:
        return NoteNullValues();
      case Type::BOOL:
        return TakeBools();
      default:
        NoteNullValues();
        Keep(array_->data()->buffers[1],
             array_->offset() * array_->type()->byte_width());
    }
  }

  template <typename Array>
  const Array& Validated() const {
    Check(array_->ValidateFull());
    return As<Array>();
  }

  // Validate has checked the first offset and the last.
  template <typename Array>
  const Array& WithOffsetsChecked() const {
    const auto* offsets = As<Array>().raw_value_offsets();
    Require(array_->length() == 0 ||
                std::is_sorted(offsets, offsets + array_->length() + 1),
            "the offsets of a column are out of order");
    return As<Array>();
  }

  void EnterStruct() {
    const int child =
        array_->num_fields() == 1 ? 0 : path_.children.at(structs_);
    ++structs_;
    array_ = ValueOf(
        As<arrow::StructArray>().GetFlattenedField(child, &memory_.pool));
  }

  void Pick(const arrow::Array& values, const arrow::Array& indices) {
    Check(values.ValidateFull());
    arrow::compute::ExecContext context(&memory_.pool);
    context.set_use_threads(false);
    array_ = ValueOf(arrow::compute::Take(
        values, indices, arrow::compute::TakeOptions::BoundsCheck(), &context));
  }

  void ExpandDictionary() {
    const auto& array = As<arrow::DictionaryArray>();
    Pick(*array.dictionary(), *array.indices());
  }

  void ExpandRuns() {
    const auto& array = Validated<arrow::RunEndEncodedArray>();
    const auto ends = ValueOf(array.LogicalRunEnds(&memory_.pool));
    const auto buffer = Allocate(array.length(), 8);
    auto* runs = buffer->mutable_data_as<int64_t>();
    for (int64_t run = 0, start = 0; run < ends->length(); ++run) {
      const int width = ends->type()->byte_width();
      int64_t end = 0;
      std::memcpy(
          &end,
          ends->data()->buffers[1]->data() + (ends->offset() + run) * width,
          width);
      std::fill(runs + start, runs + end, run);
      start = end;
    }
    Pick(*array.LogicalValues(), arrow::Int64Array(array.length(), buffer));
  }

  template <typename List>
  void EnterList(const List& list) {
    const bool fixed = list.type_id() == Type::FIXED_SIZE_LIST;
    const int64_t extent =
        depth_ < extents_.size() ? extents_[depth_] : kVariable;
    // The caller judges the length of the outer list, and can then name it.
    if (depth_ > 0 && (fixed || extent != kVariable)) {
      MarkRows(State::kMisshapen, [&](int64_t i) {
        return list.IsNull(i) ||
               (extent != kVariable && list.value_length(i) != extent);
      });
    }
    Enter(Starts([&](int64_t i) { return list.value_length(i); }));
    array_ = ValueOf(list.Flatten(&memory_.pool));
  }

  template <typename Strings>
  void TakeStrings(const Strings& strings) {
    const auto length = [&](int64_t i) { return strings.GetView(i).size(); };
    if (depth_ > 0 && strings.type_id() == Type::FIXED_SIZE_BINARY)
      MarkRows(State::kMisshapen, [&](int64_t i) { return strings.IsNull(i); });
    std::vector<uint64_t> starts = Starts(length);
    if (part_ == ColumnRequest::Part::kStringLengths) {
      NoteNullRows();
      return PutLengths(starts);
    }
    const int64_t count = strings.length();
    const uint64_t total = starts.back();
    if (total > 0 && !arrow::is_binary_view_like(strings.type_id()) &&
        strings.GetView(count - 1).data() + length(count - 1) ==
            strings.GetView(0).data() + total) {
      const auto& buffer = strings.data()->buffers.back();
      Keep(buffer,
           strings.GetView(0).data() - buffer->template data_as<char>());
    } else {
      char* const out = NewValues<char>(total);
      for (int64_t i = 0; i < count; ++i) {
        if (starts[i + 1] > starts[i])
          strings.GetView(i).copy(out + starts[i], length(i));
      }
    }
    Enter(std::move(starts));
  }

  // By way of its digits, each becomes the nearest double on every machine.
  template <typename Decimals>
  void TakeDecimals(const Decimals& decimals) {
    NoteNullValues();
    auto* out = NewValues<double>(decimals.length());
    for (int64_t i = 0; i < decimals.length(); ++i) {
      const std::string digits =
          decimals.IsNull(i) ? "0" : decimals.FormatValue(i);
      Require(
          std::from_chars(digits.data(), digits.data() + digits.size(), out[i])
                  .ec == std::errc(),
          "a decimal is out of range");
    }
  }

  void TakeBools() {
    NoteNullValues();
    const auto& bits = As<arrow::BooleanArray>();
    auto* out = NewValues<bool>(bits.length());
    for (int64_t i = 0; i < bits.length(); ++i) out[i] = bits.Value(i);
  }

  // Where the contents of each item start once those of nulls are left out.
  template <typename Length>
  std::vector<uint64_t> Starts(const Length& length) const {
    memory_.pool.CheckRoom(array_->length(), 8);
    std::vector<uint64_t> starts(array_->length() + 1);
    for (int64_t i = 0; i < array_->length(); ++i)
      starts[i + 1] = starts[i] + (array_->IsNull(i) ? 0 : length(i));
    return starts;
  }

  // Makes the offsets count the contents of the items in place of the items.
  void Enter(std::vector<uint64_t> starts) {
    NoteNullRows();
    if (++depth_ == 1) {
      cells_.offsets = std::move(starts);
    } else if (depth_ == 2 && part_ == ColumnRequest::Part::kStepLengths) {
      step_offsets_ = std::exchange(cells_.offsets, std::move(starts));
    } else {
      for (uint64_t& offset : cells_.offsets) offset = starts[offset];
    }
  }

  // Gives a state to each row that has an item for which `test` holds.
  template <typename Test>
  void MarkRows(State state, const Test& test) {
    if (!step_offsets_.empty()) return;
    for (uint64_t row = 0; row < cells_.rows; ++row) {
      const uint64_t end = depth_ == 0 ? row + 1 : cells_.offsets[row + 1];
      for (uint64_t i = depth_ == 0 ? row : cells_.offsets[row]; i < end; ++i) {
        if (!test(i)) continue;
        cells_.states.resize(cells_.rows);
        cells_.states[row] = state;
      }
    }
  }

  void NoteNullRows() {
    if (depth_ == 0 && array_->null_count() != 0)
      MarkRows(State::kNull, [&](int64_t i) { return array_->IsNull(i); });
  }

  void NoteNullValues() {
    NoteNullRows();
    if (depth_ == 0 || array_->null_count() == 0) return;
    cells_.null_values.resize(array_->length());
    for (int64_t i = 0; i < array_->length(); ++i)
      cells_.null_values[i] = array_->IsNull(i);
  }

  void PutLengths(const std::vector<uint64_t>& starts) {
    cells_.null_values.clear();
    const size_t count = std::max<size_t>(starts.size(), 1) - 1;
    auto* out = NewValues<uint64_t>(count);
    for (size_t i = 0; i < count; ++i) out[i] = starts[i + 1] - starts[i];
  }

  std::shared_ptr<arrow::Buffer> Allocate(uint64_t count, size_t width) {
    memory_.pool.CheckRoom(count, width);
    return ValueOf(arrow::AllocateBuffer(count * width, &memory_.pool));
  }

  template <typename T>
  T* NewValues(uint64_t count) {
    const auto buffer = Allocate(count, sizeof(T));
    Keep(buffer, 0);
    return buffer->template mutable_data_as<T>();
  }

  void Keep(const std::shared_ptr<arrow::Buffer>& buffer, int64_t skip) {
    if (buffer == nullptr) return;
    memory_.buffers.push_back(buffer);
    cells_.values = buffer->data_as<std::byte>() + skip;
  }

  std::shared_ptr<arrow::Array> array_;
  const LeafPath& path_;
  const ColumnRequest::Part part_;
  const std::vector<int64_t>& extents_;
  GroupMemory& memory_;
  // The lists and the structs that have been entered.
  size_t depth_ = 0;
  size_t structs_ = 0;
  Cells cells_;
  // For kStepLengths, the rows' offsets among the items of the outer list,
  // while cells_.offsets follows those items further down.
  std::vector<uint64_t> step_offsets_;
};

}  // namespace

Cells Flatten(std::shared_ptr<arrow::Array> array, const LeafPath& path,
              const ColumnRequest& request, GroupMemory& memory) {
  return Flattener(std::move(array), path, request, memory).Run();
}

}  // namespace isofeed::internal
