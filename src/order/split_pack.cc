#include <algorithm>
#include <utility>
#include <vector>

#include "src/order/scan.h"
#include "src/order/scanned.h"

namespace isofeed::internal {

namespace {

// Lays the documents end to end, and cuts a row every `length` values.
class SplitPackNode final : public ScanNode {
 public:
  SplitPackNode(NodePtr source, const PackRule& rule)
      : ScanNode(std::move(source), "pack", rule.stage_id,
                 BlockRowsFor(rule.lengths->Mean() / rule.length)),
        rule_(rule) {
    blocks_are_free_ = true;
    traits_.keyed_by_record = false;
    traits_.arity = 0;
  }

 private:
  // `row` counts from the first that this block completes.
  uint32_t LengthOfRow(const Scratch& scratch, uint64_t row) const {
    for (const PackRule::EarlierLength& earlier : rule_.earlier_lengths) {
      if (scratch.rows_before + row < earlier.end_rows[scratch.lane])
        return earlier.length;
    }
    return rule_.length;
  }

  // `open` is the row that is being filled.
  void Scan(Scratch& scratch, bool last, std::vector<Piece>& open,
            Rows& out) const override {
    rule_.lengths->Gather(scratch.in, scratch.values);
    uint32_t room = LengthOfRow(scratch, 0);
    for (const Piece& piece : open) room -= piece.length;
    for (size_t i = 0; i < scratch.in.size(); ++i) {
      const auto document = scratch.in[i];
      for (uint32_t offset = 0; offset < scratch.values[i];) {
        const uint32_t length = std::min(room, scratch.values[i] - offset);
        open.push_back({document[0].record, document[0].pass, offset, length,
                        document[0].leaf});
        for (const Piece& piece : document.subspan(1)) open.push_back(piece);
        offset += length;
        if ((room -= length) > 0) continue;
        out.Append(open);
        open.clear();
        room = LengthOfRow(scratch, out.size());
      }
    }
    if (last && !open.empty()) out.Append(std::exchange(open, {}));
  }

  PackRule rule_;
};

}  // namespace

NodePtr MakeSplitPack(NodePtr input, const PackRule& rule) {
  return std::make_unique<SplitPackNode>(std::move(input), rule);
}

}  // namespace isofeed::internal
