#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "src/order/scan.h"
#include "src/order/scanned.h"
#include "src/order/sort_by_key.h"

namespace isofeed::internal {

namespace {

// The latest batches are held back, so that at the end of the input they can
// give rows to a last one that is short.
constexpr size_t kHeldBatches = 4;

// A queue of rows that are cut into batches as they join it.
class BudgetQueue {
 public:
  struct Row {
    const Piece* pieces;
    uint32_t length;
    // It orders the rows of one window as the input did.
    uint32_t place;
  };

  explicit BudgetQueue(const BudgetRule& rule) : rule_(rule) {}

  void Clear() {
    rows_.clear();
    starts_.clear();
    delivered_ = 0;
  }

  void Add(Row row) {
    if (starts_.empty() || !TryToAdd(row, open_)) {
      starts_.push_back(rows_.size());
      TryToAdd(row, open_ = {});
    }
    rows_.push_back(row);
  }

  // Delivers all but the batches that are held back, which is done after each
  // window. They come in the input's order of their first rows, so that the
  // lengths do not fall steadily from step to step.
  void DeliverOlder(size_t first_row_of_window, Rows& out) {
    ready_.clear();
    for (; delivered_ + kHeldBatches < starts_.size(); ++delivered_) {
      const size_t first = starts_[delivered_];
      ready_.emplace_back(
          first < first_row_of_window ? 0 : 1 + rows_[first].place, delivered_);
    }
    std::ranges::sort(ready_);
    for (const auto& [place, batch] : ready_) Deliver(batch, out);
  }

  void DeliverRest(Rows& out) {
    if (delivered_ == starts_.size()) return;
    EvenOut();
    for (; delivered_ < starts_.size(); ++delivered_) Deliver(delivered_, out);
  }

  size_t size() const { return rows_.size(); }
  absl::Span<const Row> held() const {
    return absl::MakeConstSpan(rows_).subspan(StartOf(delivered_));
  }

 private:
  // What a batch holds so far.
  struct Load {
    uint64_t rows = 0;
    // The longest row if the batch is padded, and else the sum.
    uint64_t length = 0;
  };

  // Changes nothing, and returns false, if the row does not fit.
  bool TryToAdd(const Row& row, Load& load) const {
    uint64_t length = std::max(row.length, 1U);
    if (!rule_.padded) {
      length += load.length;
    } else if (length <= load.length) {
      length = load.length;
    } else {
      length = DivideRoundingUp(length, rule_.multiple) * rule_.multiple;
    }
    if (load.rows == rule_.max_rows ||
        length * (rule_.padded ? load.rows + 1 : 1) > rule_.budget)
      return false;
    load = {load.rows + 1, length};
    return true;
  }

  size_t StartOf(size_t batch) const {
    return batch < starts_.size() ? starts_[batch] : rows_.size();
  }

  // From the last batch backwards, each takes rows from those before it until
  // it has the mean. It stops at the budget, and leaves the mean to each of
  // those.
  void EvenOut() {
    const size_t first = starts_[delivered_];
    const size_t mean = (rows_.size() - first) / (starts_.size() - delivered_);
    for (size_t batch = starts_.size() - 1; batch > delivered_; --batch) {
      const size_t end = StartOf(batch + 1);
      size_t& start = starts_[batch] = std::min(starts_[batch], end);
      Load load;
      for (size_t row = start; row < end; ++row) TryToAdd(rows_[row], load);
      while (end - start < mean &&
             start > first + mean * (batch - delivered_) &&
             TryToAdd(rows_[start - 1], load))
        --start;
    }
  }

  void Deliver(size_t batch, Rows& out) const {
    const uint64_t count = (StartOf(batch + 1) - starts_[batch]) * rule_.arity;
    Piece* next = out.AppendSized({count});
    for (size_t row = starts_[batch]; row < StartOf(batch + 1); ++row) {
      for (size_t i = 0; i < rule_.arity; ++i) *next++ = rows_[row].pieces[i];
    }
  }

  const BudgetRule& rule_;
  std::vector<Row> rows_;
  // The first row of each batch.
  std::vector<size_t> starts_;
  // How many of the batches have been delivered.
  size_t delivered_ = 0;
  // Of the last batch.
  Load open_;
  std::vector<std::pair<uint32_t, size_t>> ready_;
};

class BudgetNode final : public ScanNode {
 public:
  // A block is a whole number of windows.
  BudgetNode(NodePtr source, const BudgetRule& rule)
      : ScanNode(std::move(source), "batch_by_length", rule.stage_id,
                 DivideRoundingUp(1024, rule.window) * rule.window),
        rule_(rule) {
    traits_.keyed_by_record = false;
    traits_.arity = 0;
  }

 private:
  struct Memory {
    explicit Memory(const BudgetRule& rule) : queue(rule) {}

    BudgetQueue queue;
    std::vector<uint64_t> sorted, spare;
    std::vector<Piece> held;
  };

  // `pending` has the rows of the held batches. Cutting them again gives the
  // same batches.
  void Scan(Scratch& scratch, bool last, std::vector<Piece>& pending,
            Rows& out) const override {
    if (scratch.own == nullptr) scratch.own = std::make_shared<Memory>(rule_);
    auto& [queue, sorted, spare, held] =
        *static_cast<Memory*>(scratch.own.get());
    const size_t arity = rule_.arity;
    queue.Clear();
    for (size_t i = 0; i + arity <= pending.size(); i += arity)
      queue.Add({&pending[i], (*rule_.lengths)[pending[i]], 0});

    rule_.lengths->Gather(scratch.in, scratch.values);
    const std::vector<uint32_t>& lengths = scratch.values;
    for (size_t begin = 0; begin < lengths.size(); begin += rule_.window) {
      const size_t end = std::min(begin + rule_.window, lengths.size());
      const uint32_t longest =
          *std::max_element(lengths.begin() + begin, lengths.begin() + end);
      sorted.clear();
      for (size_t i = begin; i < end; ++i)
        sorted.push_back(uint64_t{longest - lengths[i]} << 32 | i);
      if (sorted.size() > 1) SortByKey(sorted, longest, spare);
      const size_t first_row = queue.size();
      for (const uint64_t word : sorted) {
        const auto i = static_cast<uint32_t>(word);
        queue.Add({&scratch.in.pieces()[i * arity], lengths[i], i});
      }
      queue.DeliverOlder(first_row, out);
    }
    if (last) queue.DeliverRest(out);

    held.clear();
    for (const BudgetQueue::Row& row : queue.held())
      held.insert(held.end(), row.pieces, row.pieces + arity);
    pending.swap(held);
  }

  BudgetRule rule_;
};

}  // namespace

NodePtr MakeBudgetBatches(NodePtr input, const BudgetRule& rule) {
  return std::make_unique<BudgetNode>(std::move(input), rule);
}

}  // namespace isofeed::internal
