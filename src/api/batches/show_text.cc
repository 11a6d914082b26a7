#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "isofeed/pipeline/show.h"
#include "src/api/access.h"
#include "src/api/batches/shown_batch.h"
#include "src/base/utf8_character.h"
#include "src/load/token_runs.h"
#include "src/transforms/convert_row.h"

namespace isofeed {

namespace internal {
namespace {

// One feature of one row.
class ShownCell {
 public:
  ShownCell(const Tensor& tensor, size_t row)
      : dtype_(tensor.dtype),
        shape_(tensor.shape.begin() + 1, tensor.shape.end()) {
    size_t first = row;
    for (const int64_t extent : shape_) size_ *= extent;
    const size_t unit = size_ * SizeOf(dtype_);
    if (tensor.offsets != nullptr) {
      first = tensor.offsets[row];
      shape_.insert(shape_.begin(), tensor.offsets[row + 1] - first);
      size_ *= shape_[0];
    }
    data_ = static_cast<const char*>(tensor.data) + first * unit;
  }

  DType dtype() const { return dtype_; }
  const std::vector<int64_t>& shape() const { return shape_; }
  size_t size() const { return size_; }
  std::string_view bytes() const { return {data_, size_ * SizeOf(dtype_)}; }

  // A double would round the largest integers.
  int64_t Integer(size_t index) const {
    if (SizeOf(dtype_) < sizeof(int64_t))
      return static_cast<int64_t>(Real(index));
    int64_t value = 0;
    std::memcpy(&value, data_ + index * sizeof(value), sizeof(value));
    return value;
  }

  std::string Number(size_t index) const {
    if (IsFloat(dtype_)) return absl::StrCat(Real(index));
    return dtype_ == DType::kUint64
               ? absl::StrCat(static_cast<uint64_t>(Integer(index)))
               : absl::StrCat(Integer(index));
  }

 private:
  double Real(size_t index) const {
    return ToDouble(dtype_, data_ + index * SizeOf(dtype_));
  }

  DType dtype_;
  std::vector<int64_t> shape_;
  size_t size_ = 1;
  const char* data_;
};

// Data must not be able to send commands to the terminal that shows it, so
// control characters and bytes that are not UTF-8 are escaped.
std::string QuotedForTerminal(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const size_t size = Utf8CharacterBytes(text);
    const std::string character(text.substr(0, std::max<size_t>(size, 1)));
    const bool plain = character == "'" || (size > 1 && character >= "\u00A0");
    quoted += plain ? character : absl::CHexEscape(character);
    text.remove_prefix(character.size());
  }
  return quoted + "\"";
}

// The bytes of the first `most` characters, or nothing if they are not text.
std::optional<size_t> BytesOfText(std::string_view bytes, uint64_t most) {
  size_t end = 0;
  for (; most > 0 && end < bytes.size(); --most) {
    const size_t size = Utf8CharacterBytes(bytes.substr(end));
    if (size == 0 || static_cast<uint8_t>(bytes[end]) < '\t')
      return std::nullopt;
    end += size;
  }
  return end;
}

std::string AndMore(size_t count) {
  return count == 0 ? "" : absl::StrCat(" ... ", count, " more");
}

class BatchPrinter {
 public:
  BatchPrinter(const Batch& batch, const ShowOptions& options,
               std::vector<size_t> features)
      : batch_(batch), options_(options), features_(std::move(features)) {
    const auto tokens = std::ranges::find_if(features_, [&](size_t feature) {
      return HoldsIntegerLists(feature) && !DescribesTokens(feature);
    });
    if (tokens != features_.end()) tokens_ = *tokens;
  }

  std::string Print() const {
    std::string text =
        absl::StrFormat("epoch %d, step %d, replica %d: %d of %d rows\n",
                        batch_.epoch(), batch_.step(), batch_.replica(),
                        batch_.tally().elements, batch_.global_rows());
    if (Access::FormatOf(batch_).has_cu_seqlens) {
      Tensor one_row = batch_.cu_seqlens();
      one_row.shape.insert(one_row.shape.begin(), 1);
      absl::StrAppend(&text, "cu_seqlens:", Numbers({one_row, 0}),
                      "\nmax_seqlen: ", batch_.max_seqlen(), "\n");
    }
    const std::vector<RecordRef> records = batch_.records();
    const size_t shown = std::min<uint64_t>(batch_.rows(), options_.rows);
    for (size_t row = 0; row < shown; ++row) {
      const bool valid = batch_.mask().values<bool>()[row];
      absl::StrAppend(&text, "row ", batch_.first_row() + row, ":",
                      Records(records, row),
                      valid                           ? ""
                      : row < batch_.tally().elements ? " (masked)"
                                                      : " (padding)",
                      "\n");
      for (size_t i = 0; valid && i < features_.size(); ++i)
        absl::StrAppend(&text, "  ", Line(features_[i], row), "\n");
    }
    if (shown < batch_.rows())
      absl::StrAppend(&text, "... ", batch_.rows() - shown, " more rows\n");
    return text;
  }

 private:
  bool HoldsIntegerLists(size_t feature) const {
    const Feature& own = batch_.schema()[feature];
    return IsInteger(own.dtype) && !own.shape.empty() && !MayBeText(feature);
  }

  bool MayBeText(size_t feature) const {
    const Feature& own = batch_.schema()[feature];
    return own.dtype == DType::kUint8 &&
           own.shape == std::vector<int64_t>{kVariable};
  }

  bool DescribesTokens(size_t feature) const {
    const std::string& name = batch_.schema()[feature].name;
    return name == kSegmentIds || name == kPositions || name == kSourceIds ||
           name == kSegmentLengths;
  }

  std::optional<ShownCell> CellNamed(const std::string& name,
                                     size_t row) const {
    const absl::StatusOr<size_t> feature = FindFeature(batch_.schema(), name);
    if (!feature.ok() || !IsInteger(batch_[*feature].dtype))
      return std::nullopt;
    return ShownCell(batch_[*feature], row);
  }

  // The row's own length, if the feature was padded, and else its size.
  size_t UnpaddedSize(size_t feature, size_t row, size_t size) const {
    const auto length =
        CellNamed(batch_.schema()[feature].name + "_length", row);
    return length && length->size() == 1 &&
                   batch_.schema()[feature].is_variable() &&
                   batch_[feature].offsets == nullptr
               ? std::min<size_t>(size, length->Integer(0))
               : size;
  }

  std::string Records(const std::vector<RecordRef>& records, size_t row) const {
    const auto start_of = [&](uint64_t global_row) {
      return records.data() + (std::ranges::lower_bound(records, global_row, {},
                                                        &RecordRef::row) -
                               records.begin());
    };
    const auto own =
        absl::MakeConstSpan(start_of(batch_.first_row() + row),
                            start_of(batch_.first_row() + row + 1));
    const size_t shown = std::min<uint64_t>(own.size(), options_.values);
    std::string text;
    for (size_t i = 0; i < shown; ++i) {
      const RecordRef& record = own[i];
      absl::StrAppend(&text, " ",
                      Access::FormatOf(batch_).source_names[record.source], ":",
                      record.record);
      if (record.length != 0)
        absl::StrAppend(&text, "[", record.offset, ":",
                        record.offset + record.length, "]");
    }
    return text + AndMore(own.size() - shown);
  }

  std::string Line(size_t feature, size_t row) const {
    const ShownCell cell(batch_[feature], row);
    const std::string& name = batch_.schema()[feature].name;
    const std::string head =
        absl::StrCat(name, " ", ToString(cell.dtype()), "[",
                     absl::StrJoin(cell.shape(), ","), "]:");
    const size_t size = UnpaddedSize(feature, row, cell.size());
    if (options_.decode && HoldsIntegerLists(feature) &&
        (feature == tokens_ || name == kLabels))
      return head + Segments(cell, size, row);
    const std::string_view bytes = cell.bytes().substr(0, size);
    // A word has about this many characters.
    constexpr uint64_t kCharactersForValue = 8;
    const std::optional<size_t> end =
        MayBeText(feature)
            ? BytesOfText(bytes, SaturatingMultiply(options_.values,
                                                    kCharactersForValue))
            : std::nullopt;
    if (!end) return head + Numbers(cell);
    return absl::StrCat(head, " ", QuotedForTerminal(bytes.substr(0, *end)),
                        AndMore(size - *end));
  }

  std::string Numbers(const ShownCell& cell) const {
    const size_t shown = std::min<uint64_t>(cell.size(), options_.values);
    std::string text;
    for (size_t i = 0; i < shown; ++i)
      absl::StrAppend(&text, " ", cell.Number(i));
    return text + AndMore(cell.size() - shown);
  }

  // A line for each segment of the first `size` tokens, and one for padding.
  std::string Segments(const ShownCell& tokens, size_t size, size_t row) const {
    const std::optional<ShownCell> ids = CellNamed(kSegmentIds, row);
    const auto id_at = [&](size_t i) -> int64_t {
      if (i >= size) return 0;
      return ids && ids->shape() == tokens.shape() ? ids->Integer(i) : 1;
    };
    std::string text;
    for (size_t begin = 0, end = 0; begin < tokens.size(); begin = end) {
      while (end < tokens.size() && id_at(end) == id_at(begin)) ++end;
      absl::StrAppend(&text, "\n   ",
                      id_at(begin) == 0
                          ? absl::StrCat(" <", end - begin, " padding>")
                          : Decoded(tokens, begin, end));
    }
    return text;
  }

  // No tokenizer has negative numbers, so those are labels to ignore.
  std::string Decoded(const ShownCell& tokens, size_t begin, size_t end) const {
    std::string text;
    for (uint64_t left = options_.values; begin < end;) {
      const bool ignored = tokens.Integer(begin) < 0;
      if (!ignored && left == 0) break;
      std::vector<int64_t> run;
      while (begin < end && (tokens.Integer(begin) < 0) == ignored &&
             (ignored || run.size() < left))
        run.push_back(tokens.Integer(begin++));
      left -= ignored ? 0 : run.size();
      absl::StrAppend(&text, " ",
                      ignored ? absl::StrCat("<", run.size(), " ignored>")
                              : QuotedForTerminal(options_.decode(run)));
    }
    return text + AndMore(end - begin);
  }

  const Batch& batch_;
  const ShowOptions& options_;
  std::vector<size_t> features_;
  // The feature to decode besides the labels.
  std::optional<size_t> tokens_;
};

}  // namespace
}  // namespace internal

absl::StatusOr<std::string> ShowText(const Batch& batch,
                                     const ShowOptions& options) {
  ISOFEED_ASSIGN_OR_RETURN(std::vector<size_t> features,
                           internal::FeaturesToShow(batch, options));
  return internal::BatchPrinter(batch, options, std::move(features)).Print();
}

}  // namespace isofeed
