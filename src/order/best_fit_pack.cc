#include <algorithm>
#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "src/order/scan.h"
#include "src/order/scanned.h"
#include "src/order/sort_by_key.h"

namespace isofeed::internal {

namespace {

constexpr uint32_t kNoBin = UINT32_MAX;

// The open rows, by how much room each has left. Three levels of bits find the
// tightest in a few steps, however long a row is.
class OpenBins {
 public:
  void Reset(uint32_t length, size_t most_bins) {
    newest_.resize(length + 1);
    older_.resize(most_bins);
    size_t words = length;
    for (auto& level : levels_) level.assign((words /= 64) + 2, 0);
  }

  void Put(uint32_t bin, uint32_t room) {
    older_[bin] = (levels_[0][room / 64] >> (room % 64) & 1) != 0
                      ? newest_[room]
                      : kNoBin;
    newest_[room] = bin;
    for (auto& level : levels_) {
      level[room / 64] |= uint64_t{1} << (room % 64);
      room /= 64;
    }
  }

  // The least room that is `length` or more, or 0.
  uint32_t Tightest(uint32_t length) const {
    size_t level = 0;
    size_t at = length;
    while (true) {
      if (at / 64 >= levels_[level].size()) return 0;
      if (const uint64_t bits = levels_[level][at / 64] >> (at % 64);
          bits != 0) {
        at += std::countr_zero(bits);
        break;
      }
      at = at / 64 + 1;
      level + 1 < levels_.size() ? ++level : at *= 64;
    }
    while (level-- > 0) at = at * 64 + std::countr_zero(levels_[level][at]);
    return at;
  }

  // The bin that was put there last.
  uint32_t Take(uint32_t room) {
    const uint32_t bin = newest_[room];
    if ((newest_[room] = older_[bin]) != kNoBin) return bin;
    for (auto& level : levels_) {
      if ((level[room / 64] &= ~(uint64_t{1} << (room % 64))) != 0) break;
      room /= 64;
    }
    return bin;
  }

 private:
  std::array<std::vector<uint64_t>, 3> levels_;
  std::vector<uint32_t> newest_;
  std::vector<uint32_t> older_;
};

// Best-fit decreasing, in each window of documents.
class BestFitPackNode final : public ScanNode {
 public:
  BestFitPackNode(NodePtr source, const PackRule& rule)
      : ScanNode(std::move(source), "pack", rule.stage_id, rule.window),
        rule_(rule),
        arity_(input().traits().arity) {
    traits_.keyed_by_record = false;
    traits_.arity = 0;
  }

 private:
  // A document, or a part of one that was too long.
  struct Item {
    uint32_t document;
    uint32_t offset;
    uint32_t length;
    uint32_t bin;
  };

  struct Memory {
    std::vector<Item> items;
    // Lengths in the high halves, and item numbers in the low ones.
    std::vector<uint64_t> sorted, spare;
    std::vector<uint32_t> sizes, places;
    OpenBins bins;
  };

  void Scan(Scratch& scratch, bool /*last*/, std::vector<Piece>& /*pending*/,
            Rows& out) const override {
    if (scratch.own == nullptr) scratch.own = std::make_shared<Memory>();
    Memory& memory = *static_cast<Memory*>(scratch.own.get());
    rule_.lengths->Gather(scratch.in, scratch.values);
    ListItems(scratch.values, memory.items);
    SortLongestFirst(memory);
    Fit(memory);
    Emit(scratch.in, memory, out);
  }

  void ListItems(const std::vector<uint32_t>& lengths,
                 std::vector<Item>& items) const {
    using Long = PackRule::LongDocuments;
    items.clear();
    for (uint32_t document = 0; document < lengths.size(); ++document) {
      uint32_t length = lengths[document];
      if (length > rule_.length && rule_.long_documents != Long::kSplit)
        length = rule_.long_documents == Long::kDrop ? 0 : rule_.length;
      for (uint32_t offset = 0; offset < length; offset += rule_.length)
        items.push_back(
            {document, offset, std::min(rule_.length, length - offset), 0});
    }
  }

  void SortLongestFirst(Memory& memory) const {
    memory.sorted.resize(memory.items.size());
    for (size_t i = 0; i < memory.items.size(); ++i)
      memory.sorted[i] =
          uint64_t{rule_.length - memory.items[i].length} << 32 | i;
    SortByKey(memory.sorted, rule_.length - 1, memory.spare);
  }

  void Fit(Memory& memory) const {
    memory.bins.Reset(rule_.length, memory.items.size());
    memory.sizes.assign(memory.items.size(), 0);
    uint32_t bins = 0;
    for (const uint64_t key : memory.sorted) {
      Item& item = memory.items[static_cast<uint32_t>(key)];
      const uint32_t room = memory.bins.Tightest(item.length);
      item.bin = room == 0 ? bins++ : memory.bins.Take(room);
      ++memory.sizes[item.bin];
      if (const uint32_t left = (room == 0 ? rule_.length : room) - item.length;
          left > 0)
        memory.bins.Put(item.bin, left);
    }
    memory.sizes.resize(bins);
  }

  // Rows come in the order of their earliest items, so that long documents do
  // not bunch up in one batch.
  void Emit(const Rows& in, Memory& memory, Rows& out) const {
    memory.places.assign(memory.sizes.size(), kNoBin);
    memory.spare.clear();
    uint32_t next = 0;
    for (const Item& item : memory.items) {
      if (memory.places[item.bin] != kNoBin) continue;
      memory.places[item.bin] = next;
      memory.spare.push_back(memory.sizes[item.bin] * arity_);
      next += memory.spare.back();
    }
    Piece* pieces = out.AppendSized(memory.spare);
    for (const Item& item : memory.items) {
      Piece* place = pieces + memory.places[item.bin];
      memory.places[item.bin] += arity_;
      const Piece* document = &in.pieces()[item.document * arity_];
      place[0] = {document->record, document->pass, item.offset, item.length,
                  document->leaf};
      for (size_t i = 1; i < arity_; ++i) place[i] = document[i];
    }
  }

  PackRule rule_;
  size_t arity_;
};

}  // namespace

NodePtr MakeBestFitPack(NodePtr input, const PackRule& rule) {
  return std::make_unique<BestFitPackNode>(std::move(input), rule);
}

}  // namespace isofeed::internal
