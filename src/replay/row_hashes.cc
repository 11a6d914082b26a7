#include "src/replay/row_hashes.h"

#include "absl/strings/str_cat.h"
#include "src/base/features.h"
#include "src/load/content_hash.h"

namespace isofeed::internal {

namespace {

using Cause = Fault::Cause;

// Trying every pair of more rows than this would take over a second.
constexpr uint64_t kMostRowsForPairs = 16384;

Checksum Minus(Checksum a, Checksum b) {
  return {a.high - b.high, a.low - b.low};
}

Fault Blame(Cause cause, std::vector<uint64_t> rows, std::string description) {
  return {.cause = cause,
          .rows = std::move(rows),
          .description = std::move(description)};
}

std::optional<Fault> FindReplaced(const RowHashes& hashes, RowRange rows,
                                  Checksum found) {
  const Checksum expected = hashes.Sum(rows);
  for (uint64_t row = rows.begin; row < rows.end; ++row) {
    const std::optional<uint64_t> value =
        hashes.SoleChange(row, expected, found);
    if (!value) continue;
    for (uint64_t other = 0; other < hashes.size(); ++other) {
      if (hashes.value(other) != *value) continue;
      if (other >= rows.begin && other < rows.end)
        return Blame(
            Cause::kRepeatedRow, {other, row},
            absl::StrCat("row ", other, " was repeated in place of row ", row));
      return Blame(
          Cause::kSwappedRows, {row, other},
          absl::StrCat("row ", row, " holds another replica's row ", other));
    }
    return Blame(
        Cause::kUnknown, {row},
        absl::StrCat("row ", row, " holds a record from outside this step"));
  }
  return std::nullopt;
}

std::optional<Fault> FindSwap(const RowHashes& hashes, RowRange rows,
                              Checksum found) {
  if (rows.size() > kMostRowsForPairs) return std::nullopt;
  const Checksum change = Minus(found, hashes.Sum(rows));
  for (uint64_t a = rows.begin; a < rows.end; ++a) {
    for (uint64_t b = a + 1; b < rows.end; ++b) {
      if (hashes.Term(a, hashes.value(b)) + hashes.Term(b, hashes.value(a)) ==
          change + hashes.Term(a) + hashes.Term(b))
        return Blame(Cause::kSwappedRows, {a, b},
                     absl::StrCat("rows ", a, " and ", b, " were swapped"));
    }
  }
  return std::nullopt;
}

// The later rows close the gap.
std::optional<Fault> FindDropped(const RowHashes& hashes, RowRange rows,
                                 Checksum found) {
  Checksum sum = hashes.Sum(rows);
  for (uint64_t row = rows.end; row-- > rows.begin;) {
    sum = Minus(sum, hashes.Term(row));
    if (row + 1 < rows.end) sum += hashes.Term(row, hashes.value(row + 1));
    if (sum == found)
      return Blame(Cause::kDroppedRow, {row},
                   absl::StrCat("row ", row, " was dropped"));
  }
  return std::nullopt;
}

// The copy follows the row and moves the later ones on, or comes last.
std::optional<Fault> FindAdded(const RowHashes& hashes, RowRange rows,
                               Checksum found) {
  const Checksum expected = hashes.Sum(rows);
  Checksum sum = expected;
  for (uint64_t row = rows.end; row-- > rows.begin;) {
    sum += hashes.Term(row + 1, hashes.value(row));
    if (sum == found ||
        expected + hashes.Term(rows.end, hashes.value(row)) == found)
      return Blame(Cause::kRepeatedRow, {row},
                   absl::StrCat("row ", row, " was repeated"));
    sum = Minus(sum, hashes.Term(row));
  }
  return std::nullopt;
}

}  // namespace

RowHashes RowHashes::OfRecords(absl::Span<const RecordRef> records,
                               absl::Span<const uint64_t> source_ids,
                               uint64_t epoch, uint64_t first_position) {
  RowHashes hashes(epoch, first_position);
  std::vector<Piece> pieces;
  while (!records.empty()) {
    const RecordRef first = records.front();
    pieces.clear();
    do {
      const RecordRef& piece = records.front();
      pieces.push_back({piece.record, piece.pass, piece.offset,
                        static_cast<uint32_t>(piece.length),
                        static_cast<uint32_t>(piece.source)});
      records.remove_prefix(1);
      // A row that comes twice starts again with the same piece.
    } while (!records.empty() && records.front().row == first.row &&
             records.front() != first);
    hashes.values_.push_back(RowIdentity(pieces, source_ids));
  }
  return hashes;
}

RowHashes RowHashes::OfFeature(const Batch& batch, size_t feature,
                               uint64_t first_position) {
  RowHashes hashes(batch.epoch(), first_position);
  const Tensor& tensor = batch[feature];
  for (size_t row = 0; row < batch.rows(); ++row) {
    const bool ragged = tensor.offsets != nullptr;
    const size_t unit = ragged ? UnitBytes(batch.schema()[feature])
                               : tensor.size_bytes() / batch.rows();
    const size_t first = ragged ? tensor.offsets[row] : row;
    const size_t size = (ragged ? tensor.offsets[row + 1] - first : 1) * unit;
    hashes.values_.push_back(ContentValue(
        feature, size,
        SumWords(static_cast<const std::byte*>(tensor.data) + first * unit,
                 size)));
  }
  return hashes;
}

Checksum RowHashes::Sum(RowRange rows) const {
  Checksum sum;
  for (uint64_t row = rows.begin; row < rows.end; ++row) sum += Term(row);
  return sum;
}

std::optional<uint64_t> RowHashes::SoleChange(size_t row, Checksum expected,
                                              Checksum found) const {
  const Checksum term = Minus(found + Term(row), expected);
  const uint64_t value =
      Unmix64(term.high) - PlaceHash(epoch_, first_position_ + row);
  if (Term(row, value) != term) return std::nullopt;
  return value;
}

Fault ExplainOrder(const RowHashes& hashes, RowRange rows, uint64_t elements,
                   Checksum found) {
  std::optional<Fault> fault;
  if (elements == rows.size()) fault = FindReplaced(hashes, rows, found);
  if (elements == rows.size() && !fault) fault = FindSwap(hashes, rows, found);
  if (elements + 1 == rows.size()) fault = FindDropped(hashes, rows, found);
  if (elements == rows.size() + 1) fault = FindAdded(hashes, rows, found);
  return fault.value_or(Blame(
      Cause::kUnknown, {},
      absl::StrCat("it logged ", elements, " rows with the order checksum ",
                   found.ToHex(), ", not ", rows.size(), " with ",
                   hashes.Sum(rows).ToHex())));
}

}  // namespace isofeed::internal
