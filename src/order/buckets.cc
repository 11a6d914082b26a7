#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "src/order/scan.h"
#include "src/order/scanned.h"

namespace isofeed::internal {

namespace {

class BucketNode final : public ScanNode {
 public:
  // A block is several times as long as what may be pending, which it goes
  // through.
  BucketNode(NodePtr source, std::shared_ptr<const BucketRule> rule,
             bool drop_remainder, uint64_t stage_id)
      : ScanNode(
            std::move(source), "bucket_by_sequence_length", stage_id,
            std::max<uint64_t>(1024, 4 * std::reduce(rule->batch_sizes.begin(),
                                                     rule->batch_sizes.end()))),
        rule_(std::move(rule)),
        drop_remainder_(drop_remainder) {
    blocks_are_free_ = true;
    traits_.keyed_by_record = false;
    traits_.arity = 0;
  }

 private:
  using Buckets = std::vector<std::vector<Piece>>;

  void Scan(Scratch& scratch, bool last, std::vector<Piece>& pending,
            Rows& out) const override {
    if (scratch.own == nullptr)
      scratch.own = std::make_shared<Buckets>(rule_->batch_sizes.size());
    Buckets& buckets = *static_cast<Buckets*>(scratch.own.get());
    const size_t arity = rule_->arity;
    const auto add = [&](const Piece* row, uint32_t length) {
      const size_t index = rule_->BucketOf(length);
      std::vector<Piece>& bucket = buckets[index];
      for (size_t i = 0; i < arity; ++i) bucket.push_back(row[i]);
      if (bucket.size() < rule_->batch_sizes[index] * arity) return;
      out.Append(bucket);
      bucket.clear();
    };
    for (size_t i = 0; i + arity <= pending.size(); i += arity)
      add(&pending[i], (*rule_->lengths)[pending[i]]);
    rule_->lengths->Gather(scratch.in, scratch.values);
    for (size_t i = 0; i < scratch.in.size(); ++i)
      add(&scratch.in.pieces()[i * arity], scratch.values[i]);

    pending.clear();
    for (std::vector<Piece>& bucket : buckets) {
      if (!last) pending.insert(pending.end(), bucket.begin(), bucket.end());
      if (last && !drop_remainder_ && !bucket.empty()) out.Append(bucket);
      bucket.clear();
    }
  }

  std::shared_ptr<const BucketRule> rule_;
  bool drop_remainder_;
};

}  // namespace

NodePtr MakeBuckets(NodePtr input, std::shared_ptr<const BucketRule> rule,
                    bool drop_remainder, uint64_t stage_id) {
  return std::make_unique<BucketNode>(std::move(input), std::move(rule),
                                      drop_remainder, stage_id);
}

}  // namespace isofeed::internal
