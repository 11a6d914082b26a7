#include "src/replay/chunk.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <string>
#include <utility>

#include "src/base/status.h"
#include "src/compile/limits.h"

namespace isofeed::internal {

namespace {

// Wider values take all 64 bits, so that one unaligned word holds any value.
constexpr uint32_t kWidestPacked = 56;

size_t PackedBytes(uint64_t count, uint32_t width) {
  return (count * width + 7) / 8;
}

// `varying` has every bit set in which two of the values differ.
template <typename Values, typename Get>
void PackColumn(const Values& values, Get get, uint64_t varying,
                proto::Column& column) {
  column.Clear();
  if (values.empty()) return;
  // All the values share the bits above the highest that varies.
  const auto needed = static_cast<uint32_t>(std::bit_width(varying));
  const uint64_t low =
      needed == 64 ? 0 : uint64_t{get(values[0])} >> needed << needed;
  const uint32_t width = needed > kWidestPacked ? 64 : needed;
  column.set_count(values.size());
  column.set_base(low);
  column.set_width(width);
  if (width == 0) return;

  std::string& bits = *column.mutable_bits();
  bits.resize(PackedBytes(values.size(), width) + 8);
  char* next = bits.data();
  uint64_t pending = 0;
  uint32_t filled = 0;
  for (const auto& value : values) {
    pending |= (get(value) - low) << filled;
    std::memcpy(next, &pending, 8);
    filled += width;
    next += filled / 8;
    pending = filled >= 64 ? 0 : pending >> (filled & ~7U);
    filled %= 8;
  }
  bits.resize(bits.size() - 8);
}

template <typename Number>
void PackNumbers(std::vector<Number>& values, proto::Column& column) {
  uint64_t varying = 0;
  for (const Number value : values) varying |= value ^ values[0];
  PackColumn(values, std::identity(), varying, column);
  values.clear();
}

// Requires a column whose bits were padded with a word.
class Unpacker {
 public:
  explicit Unpacker(const proto::Column& column)
      : bits_(column.bits().data()),
        base_(column.base()),
        width_(column.width()),
        mask_(width_ == 64 ? ~uint64_t{0} : (uint64_t{1} << width_) - 1) {}

  uint64_t operator[](uint64_t index) const {
    uint64_t word;
    std::memcpy(&word, bits_ + index * width_ / 8, 8);
    return base_ + ((word >> (index * width_ % 8)) & mask_);
  }

 private:
  const char* bits_;
  uint64_t base_;
  uint64_t width_;
  uint64_t mask_;
};

bool CheckAndPad(proto::Column* column, uint64_t count) {
  constexpr uint64_t kMostValues = uint64_t{1} << 30;
  const uint32_t width = column->width();
  if (count > kMostValues || column->count() != count ||
      (width > kWidestPacked && width != 64) ||
      column->bits().size() != PackedBytes(count, width))
    return false;
  column->mutable_bits()->append(8, '\0');
  return true;
}

// Where each run starts, and then their end. False if one's length is absurd.
bool AddUp(const proto::Column& lengths, uint64_t shortest,
           std::vector<uint64_t>& starts) {
  const Unpacker values(lengths);
  starts.assign(1, 0);
  for (uint64_t i = 0; i < lengths.count(); ++i) {
    if (values[i] < shortest || values[i] > kMaxBatchRows) return false;
    starts.push_back(starts.back() + values[i]);
  }
  return true;
}

}  // namespace

void ChunkBuilder::Add(const StepPlan& plan) {
  batch_sizes_.push_back(plan.batch_size);
  valid_rows_.push_back(plan.valid_rows);
  first_rows_.push_back(plan.first_row);
  row_counts_.push_back(plan.rows.size());
  padded_lengths_.insert(padded_lengths_.end(), plan.padded_lengths.begin(),
                         plan.padded_lengths.end());
  if (!plan.rows.one_piece_each()) {
    piece_counts_.resize(rows_, 1);
    for (size_t row = 0; row < plan.rows.size(); ++row)
      piece_counts_.push_back(plan.rows[row].size());
  }
  rows_ += plan.rows.size();
  pieces_.insert(pieces_.end(), plan.rows.pieces().begin(),
                 plan.rows.pieces().end());

  if (pieces_.empty()) return;
  // Now, while the pieces are in the cache.
  const Piece differing = DifferingBits(plan.rows.pieces(), pieces_[0]);
  varying_.record |= differing.record;
  varying_.pass |= differing.pass;
  varying_.offset |= differing.offset;
  varying_.length |= differing.length;
  varying_.leaf |= differing.leaf;
}

void ChunkBuilder::Finish(std::string& out) {
  PackNumbers(batch_sizes_, *chunk_.mutable_batch_size());
  PackNumbers(valid_rows_, *chunk_.mutable_valid_rows());
  PackNumbers(first_rows_, *chunk_.mutable_first_row());
  PackNumbers(row_counts_, *chunk_.mutable_rows());
  PackNumbers(padded_lengths_, *chunk_.mutable_padded_length());
  if (!piece_counts_.empty()) piece_counts_.resize(rows_, 1);
  PackNumbers(piece_counts_, *chunk_.mutable_pieces());
  if (chunk_.pieces().count() == 0) {
    chunk_.mutable_pieces()->set_count(rows_);
    chunk_.mutable_pieces()->set_base(1);
  }

  const Piece varying = std::exchange(varying_, {});
  const auto pack = [&](auto get, proto::Column* column) {
    PackColumn(pieces_, get, get(varying), *column);
  };
  pack([](const Piece& piece) { return piece.leaf; }, chunk_.mutable_leaf());
  pack([](const Piece& piece) { return piece.record; },
       chunk_.mutable_record());
  pack([](const Piece& piece) { return piece.pass; }, chunk_.mutable_pass());
  pack([](const Piece& piece) { return piece.offset; },
       chunk_.mutable_offset());
  pack([](const Piece& piece) { return piece.length; },
       chunk_.mutable_length());
  pieces_.clear();
  rows_ = 0;
  chunk_.AppendToString(&out);
}

absl::Status ChunkReader::Parse(absl::string_view bytes, uint64_t steps) {
  const auto consistent = [&] {
    if (steps == 0 ||
        !chunk_.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
      return false;
    for (proto::Column* column :
         {chunk_.mutable_batch_size(), chunk_.mutable_valid_rows(),
          chunk_.mutable_first_row(), chunk_.mutable_rows()}) {
      if (!CheckAndPad(column, steps)) return false;
    }
    if (!CheckAndPad(chunk_.mutable_padded_length(),
                     chunk_.padded_length().count() / steps * steps) ||
        !AddUp(chunk_.rows(), 0, row_starts_) ||
        !CheckAndPad(chunk_.mutable_pieces(), row_starts_.back()))
      return false;
    piece_starts_.clear();
    const bool one_each =
        chunk_.pieces().width() == 0 && chunk_.pieces().base() == 1;
    if (!one_each && !AddUp(chunk_.pieces(), 1, piece_starts_)) return false;
    const uint64_t pieces = (one_each ? row_starts_ : piece_starts_).back();
    const auto columns = {chunk_.mutable_leaf(), chunk_.mutable_record(),
                          chunk_.mutable_pass(), chunk_.mutable_offset(),
                          chunk_.mutable_length()};
    return std::all_of(
        columns.begin(), columns.end(),
        [&](proto::Column* column) { return CheckAndPad(column, pieces); });
  };
  return consistent() ? absl::OkStatus()
                      : Damaged("its columns do not fit together");
}

RowRange ChunkReader::StoredRows(size_t step) const {
  const uint64_t first = Unpacker(chunk_.first_row())[step];
  return {first, first + row_starts_[step + 1] - row_starts_[step]};
}

void ChunkReader::ReadShape(size_t step, StepPlan& plan) const {
  plan.batch_size = Unpacker(chunk_.batch_size())[step];
  plan.valid_rows = Unpacker(chunk_.valid_rows())[step];
  const size_t pads = chunk_.padded_length().count() / chunk_.rows().count();
  plan.padded_lengths.resize(pads);
  for (size_t i = 0; i < pads; ++i)
    plan.padded_lengths[i] = Unpacker(chunk_.padded_length())[step * pads + i];
}

void ChunkReader::ReadRows(size_t step, RowRange rows, StepPlan& plan) const {
  plan.first_row = rows.begin;
  plan.rows.Clear();
  if (rows.size() == 0) return;
  const Unpacker leaf(chunk_.leaf()), record(chunk_.record()),
      pass(chunk_.pass()), offset(chunk_.offset()), length(chunk_.length());
  const auto unpack = [&](uint64_t first, uint64_t count, Piece* out) {
    for (uint64_t i = first; i < first + count; ++i)
      *out++ = {record[i], pass[i], offset[i], static_cast<uint32_t>(length[i]),
                static_cast<uint32_t>(leaf[i])};
  };
  const uint64_t first =
      row_starts_[step] + rows.begin - StoredRows(step).begin;
  if (piece_starts_.empty())
    return unpack(first, rows.size(), plan.rows.AppendSingles(rows.size()));
  std::vector<Piece> pieces;
  for (uint64_t row = first; row < first + rows.size(); ++row) {
    pieces.resize(piece_starts_[row + 1] - piece_starts_[row]);
    unpack(piece_starts_[row], pieces.size(), pieces.data());
    plan.rows.Append(pieces);
  }
}

}  // namespace isofeed::internal
