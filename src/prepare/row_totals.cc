#include "src/prepare/row_totals.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "src/base/interrupt.h"
#include "src/base/status.h"

namespace isofeed::internal {

namespace {

// Calls visit(value) for each row of a node from `begin` to below `end`.
template <typename Visit>
absl::Status ForEachRowValue(const Node& node, const RecordTable& table,
                             uint64_t begin, uint64_t end, const Visit& visit) {
  constexpr uint64_t kRowsAtOnce = 8192;
  Workspace workspace;
  std::vector<uint32_t> values;
  for (; begin < end; begin += kRowsAtOnce) {
    ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
    const uint64_t stop = std::min(end, begin + kRowsAtOnce);
    if (node.is_leaf() && table.leaves()[0].values != nullptr) {
      values.resize(stop - begin);
      table.leaves()[0].values->Copy(begin, absl::MakeSpan(values));
    } else {
      workspace.rows.Clear();
      ResolveRange(node, workspace, {}, begin, stop, workspace.positions,
                   workspace.rows);
      table.Gather(workspace.rows, values);
    }
    for (const uint32_t value : values) visit(value);
  }
  return absl::OkStatus();
}

// A pass whose parts each have their total as their summary.
class PartTotals {
 public:
  explicit PartTotals(PassResultPtr pass) : pass_(std::move(pass)) {
    for (size_t part = 0; part < pass_->parts().size(); ++part)
      before_.push_back(before_.back() + pass_->summary(part)[0]);
  }

  const PassResult& pass() const { return *pass_; }
  uint64_t total() const { return before_.back(); }
  uint64_t Before(size_t part) const { return before_[part]; }
  size_t PartWith(uint64_t element) const {
    return LastAtMost(before_.size() - 1, element,
                      [&](size_t i) { return before_[i]; });
  }
  uint64_t RowsIn(size_t part) const {
    return pass_->parts()[part].end - pass_->parts()[part].begin;
  }

 private:
  PassResultPtr pass_;
  std::vector<uint64_t> before_ = {0};
};

absl::StatusOr<PassResultPtr> RunOverRows(
    const Node& node, const char* kind, const Provenance& provenance,
    const Preparation& preparation,
    std::function<absl::StatusOr<PartResult>(const PassPart&)> compute) {
  const uint64_t rows = *node.traits().size;
  Pass pass = {.activity = "counting rows",
               .kind = kind,
               .source = "a table of totals",
               .store = StoreFor(provenance, rows),
               .parts = {},
               .compute = std::move(compute)};
  AppendParts(0, rows, provenance.method.With(provenance.data), pass.parts);
  return PassResult::Run(std::move(pass), preparation);
}

class ListedPositions final : public KeptPositions {
 public:
  explicit ListedPositions(std::vector<uint64_t> kept)
      : kept_(std::move(kept)) {
    kept_.shrink_to_fit();
  }

  uint64_t count() const override { return kept_.size(); }

  void Select(absl::Span<uint64_t> ranks) const override {
    for (uint64_t& rank : ranks) rank = kept_[rank];
  }

  std::optional<uint64_t> RankOf(uint64_t position) const override {
    const auto found = std::lower_bound(kept_.begin(), kept_.end(), position);
    if (found == kept_.end() || *found != position) return std::nullopt;
    return found - kept_.begin();
  }

 private:
  std::vector<uint64_t> kept_;
};

// For each block of 64 rows, a part has two words: how many of its rows before
// the block are kept, and a bit for each row of the block.
class RankedPositions final : public KeptPositions {
 public:
  explicit RankedPositions(PassResultPtr pass) : totals_(std::move(pass)) {}

  uint64_t count() const override { return totals_.total(); }

  void Select(absl::Span<uint64_t> ranks) const override {
    while (!ranks.empty()) {
      size_t run = 1;
      while (run < ranks.size() && ranks[run] == ranks[0] + run) ++run;
      ranks.remove_prefix(SelectRun(ranks[0], ranks.first(run)));
    }
  }

  std::optional<uint64_t> RankOf(uint64_t position) const override {
    const size_t part = totals_.pass().PartAt(position);
    const uint64_t row = position - totals_.pass().parts()[part].begin;
    const auto [before, bits] =
        totals_.pass().words(part).Several<2>(2 * (row / 64));
    const uint64_t bit = uint64_t{1} << row % 64;
    if ((bits & bit) == 0) return std::nullopt;
    return totals_.Before(part) + before + std::popcount(bits & (bit - 1));
  }

 private:
  // Gives the positions of the ranks from `first` on, and returns how many it
  // gave.
  size_t SelectRun(uint64_t first, absl::Span<uint64_t> out) const {
    constexpr uint64_t kMostBlocks = 256;
    const size_t part = totals_.PartWith(first);
    const Words& stored = totals_.pass().words(part);
    const uint64_t blocks = DivideRoundingUp(totals_.RowsIn(part), 64);
    const uint64_t rank = first - totals_.Before(part);
    const uint64_t block =
        LastAtMost(blocks, rank, [&](uint64_t i) { return stored[2 * i]; });
    uint64_t words[2 * kMostBlocks];
    const uint64_t count =
        std::min({blocks - block, out.size() / 4 + 1, kMostBlocks});
    stored.Copy(2 * block, {words, 2 * count});
    for (uint64_t skip = rank - words[0]; skip > 0; --skip)
      words[1] &= words[1] - 1;

    size_t given = 0;
    const uint64_t base = totals_.pass().parts()[part].begin + 64 * block;
    for (uint64_t i = 0; i < count; ++i) {
      for (uint64_t bits = words[2 * i + 1]; bits != 0 && given < out.size();
           bits &= bits - 1)
        out[given++] = base + 64 * i + std::countr_zero(bits);
    }
    if (given == 0)
      throw StatusException(
          Refused("filter: its stored verdicts have changed; resume"));
    return given;
  }

  PartTotals totals_;
};

// A part has a word for every kStride rows: the sum of its lengths before them.
class SampledTotals final : public RunningTotals {
 public:
  static constexpr uint64_t kStride = 32;

  explicit SampledTotals(PassResultPtr pass) : totals_(std::move(pass)) {}

  uint64_t total() const override { return totals_.total(); }
  uint64_t stride() const override { return kStride; }

  Mark Find(uint64_t element) const override {
    const size_t part = totals_.PartWith(element);
    const Words& words = totals_.pass().words(part);
    const uint64_t sample = LastAtMost(
        DivideRoundingUp(totals_.RowsIn(part), kStride),
        element - totals_.Before(part), [&](uint64_t i) { return words[i]; });
    return {totals_.pass().parts()[part].begin + sample * kStride,
            totals_.Before(part) + words[sample]};
  }

 private:
  PartTotals totals_;
};

// For rows that all have one length.
class EvenTotals final : public RunningTotals {
 public:
  EvenTotals(uint64_t rows, uint64_t length) : rows_(rows), length_(length) {}

  uint64_t total() const override { return rows_ * length_; }
  Mark Find(uint64_t element) const override {
    return {element / length_, element - element % length_};
  }

 private:
  uint64_t rows_;
  uint64_t length_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<const KeptPositions>> KeptPositionsOf(
    const Node& node, const RecordTable& verdicts, const Provenance& provenance,
    const Preparation& preparation) {
  const uint64_t rows = *node.traits().size;
  if (rows <= CurrentThresholds().listed_filter_rows) {
    std::vector<uint64_t> kept;
    uint64_t position = 0;
    ISOFEED_RETURN_IF_ERROR(
        ForEachRowValue(node, verdicts, 0, rows, [&](uint32_t verdict) {
          if (verdict != 0) kept.push_back(position);
          ++position;
        }));
    return std::make_shared<ListedPositions>(std::move(kept));
  }
  ISOFEED_ASSIGN_OR_RETURN(
      PassResultPtr pass,
      RunOverRows(
          node, "kept", provenance, preparation,
          [&](const PassPart& part) -> absl::StatusOr<PartResult> {
            IndexWords words(2 * DivideRoundingUp(part.end - part.begin, 64));
            uint64_t row = 0;
            ISOFEED_RETURN_IF_ERROR(ForEachRowValue(
                node, verdicts, part.begin, part.end, [&](uint32_t verdict) {
                  words[2 * (row / 64) + 1] |=
                      static_cast<uint64_t>(verdict != 0) << row % 64;
                  ++row;
                }));
            uint64_t kept = 0;
            for (size_t i = 0; i < words.size(); i += 2)
              words[i] =
                  std::exchange(kept, kept + std::popcount(words[i + 1]));
            return PartResult{std::move(words), {kept}};
          }));
  return std::make_shared<RankedPositions>(std::move(pass));
}

absl::StatusOr<std::shared_ptr<const RunningTotals>> RunningTotalsOf(
    const Node& node, const RecordTable& lengths, const Provenance& provenance,
    const Preparation& preparation) {
  const RecordTable::Leaf& first = lengths.leaves()[0];
  if (first.values == nullptr) {
    ISOFEED_RETURN_IF_ERROR(CheckRowCount(
        static_cast<__uint128_t>(*node.traits().size) * first.constant));
    return std::make_shared<EvenTotals>(*node.traits().size, first.constant);
  }
  if (node.is_leaf()) {
    if (auto in_index = first.values->Totals()) return in_index;
  }
  ISOFEED_ASSIGN_OR_RETURN(
      PassResultPtr pass,
      RunOverRows(node, "totals", provenance, preparation,
                  [&](const PassPart& part) -> absl::StatusOr<PartResult> {
                    IndexWords words;
                    uint64_t row = 0;
                    uint64_t total = 0;
                    ISOFEED_RETURN_IF_ERROR(ForEachRowValue(
                        node, lengths, part.begin, part.end,
                        [&](uint32_t length) {
                          if (row++ % SampledTotals::kStride == 0)
                            words.push_back(total);
                          total += length;
                        }));
                    return PartResult{std::move(words), {total}};
                  }));
  return std::make_shared<SampledTotals>(std::move(pass));
}

}  // namespace isofeed::internal
