#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "src/base/status.h"
#include "src/load/loaders.h"

namespace isofeed::internal {

namespace {

// One row that is kept. The size of each cell follows it, and then the cells.
struct CachedRow {
  // Which record it is, counted through the leaves.
  uint64_t number;
  // All that were ever made form a list, so that they can be freed.
  CachedRow* older;

  const size_t* sizes() const {
    return reinterpret_cast<const size_t*>(this + 1);
  }
};

size_t WordsToHold(size_t bytes) {
  return bytes == Cell::kUnwritten
             ? 0
             : (bytes + sizeof(size_t) - 1) / sizeof(size_t);
}

// Keeps each row that passes through, under its first record, until its memory
// is spent. It takes no lock.
class CacheLoader final : public Loader {
 public:
  CacheLoader(const LoaderBranch& input,
              const std::vector<uint64_t>& leaf_sizes, uint64_t max_bytes)
      : Loader(input.loader->schema()),
        input_(input.loader),
        first_leaf_(input.first_leaf) {
    uint64_t records = 0;
    for (const uint64_t size : leaf_sizes)
      leaf_starts_.push_back(std::exchange(records, records + size));
    // The table counts against the limit too. No more rows than this would fit.
    constexpr uint64_t kLeastRowBytes = 48;
    slot_count_ =
        std::max<uint64_t>(1, std::min(records, max_bytes / kLeastRowBytes));
    room_ = static_cast<int64_t>(std::min<uint64_t>(max_bytes, INT64_MAX) -
                                 slot_count_ * sizeof(Slot));
    // The pages of calloc cost nothing until they are touched.
    slots_.reset(static_cast<Slot*>(std::calloc(slot_count_, sizeof(Slot))));
    if (slots_ == nullptr) throw std::bad_alloc();
  }

  ~CacheLoader() override {
    for (CachedRow* row = newest_; row != nullptr;)
      ::operator delete(std::exchange(row, row->older));
  }

  void Load(LoadContext& context, absl::Span<const RowRef> rows,
            Columns columns) const override {
    Arena& arena = context.arena();
    const auto missing = arena.Array<RowRef>(rows.size());
    const auto places = arena.Array<size_t>(rows.size());
    size_t count = 0;
    for (size_t row = 0; row < rows.size(); ++row) {
      if (Lend(NumberOf(rows[row]), row, columns)) continue;
      missing[count] = rows[row];
      places[count++] = row;
    }
    if (count == 0 && !rows.empty()) return;

    const auto loaded = arena.Array<Cell*>(columns.size());
    for (size_t f = 0; f < columns.size(); ++f)
      loaded[f] = columns[f] == nullptr ? nullptr : context.NewColumn(count);
    LoadWithoutDraws(context, missing.first(count), loaded);
    for (size_t i = 0; i < count; ++i) {
      if (context.failed(missing[i].id)) continue;
      for (size_t f = 0; f < columns.size(); ++f) {
        if (columns[f] != nullptr) columns[f][places[i]] = loaded[f][i];
      }
      Keep(NumberOf(missing[i]), i, loaded);
    }
  }

  std::optional<Origin> OriginOf(size_t feature, uint32_t leaf) const override {
    return input_->OriginOf(feature, leaf);
  }

 private:
  using Slot = std::atomic<const CachedRow*>;

  uint64_t NumberOf(const RowRef& row) const {
    return leaf_starts_[row.pieces->leaf - first_leaf_] + row.pieces->record;
  }

  // Records that share a slot do not evict each other: the first one keeps it.
  Slot& SlotOf(uint64_t number) const {
    return slots_[number < slot_count_ ? number : number % slot_count_];
  }

  void LoadWithoutDraws(LoadContext& context, absl::Span<const RowRef> rows,
                        Columns columns) const {
    const bool lengths_only = context.set_lengths_only(false);
    const bool random_before = context.ForgetRandom();
    input_->Load(context, rows, columns);
    const bool random = context.used_random();
    // One at a time, so that a random draw is blamed on its own row.
    for (size_t i = 0; random && i < rows.size(); ++i) {
      const auto cells = context.arena().Array<Cell*>(columns.size());
      for (size_t f = 0; f < cells.size(); ++f)
        cells[f] = columns[f] == nullptr ? nullptr : context.NewColumn(1);
      context.ForgetRandom();
      input_->Load(context, rows.subspan(i, 1), cells);
      if (context.used_random())
        context.Fail(
            rows[i].id,
            Invalid("cache: a stage before it draws random numbers, which "
                    "would then repeat; move that stage after the cache"));
    }
    if (random_before || random) context.NoteRandom();
    context.set_lengths_only(lengths_only);
  }

  // Returns false unless the record is kept with every feature that is wanted.
  bool Lend(uint64_t number, size_t row, Columns columns) const {
    const CachedRow* kept = SlotOf(number).load(std::memory_order_acquire);
    if (kept == nullptr || kept->number != number) return false;
    const size_t* sizes = kept->sizes();
    for (size_t f = 0; f < columns.size(); ++f) {
      if (columns[f] != nullptr && sizes[f] == Cell::kUnwritten) return false;
    }
    auto* next = const_cast<size_t*>(sizes + columns.size());
    for (size_t f = 0; f < columns.size(); next += WordsToHold(sizes[f++])) {
      if (columns[f] != nullptr)
        columns[f][row] = {reinterpret_cast<std::byte*>(next), sizes[f]};
    }
    return true;
  }

  // A row that was kept with other features, as by a planning pass, is
  // replaced.
  void Keep(uint64_t number, size_t row, Columns columns) const {
    constexpr size_t kAllocatorBytes = 16;
    const CachedRow* before = SlotOf(number).load(std::memory_order_acquire);
    if (before != nullptr && before->number != number) return;
    const auto size_of = [&](size_t f) {
      return columns[f] == nullptr ? Cell::kUnwritten : columns[f][row].size;
    };
    size_t bytes = sizeof(CachedRow) + columns.size() * sizeof(size_t);
    for (size_t f = 0; f < columns.size(); ++f)
      bytes += WordsToHold(size_of(f)) * sizeof(size_t);
    const auto charge = static_cast<int64_t>(bytes + kAllocatorBytes);
    if (room_.load(std::memory_order_relaxed) < charge ||
        room_.fetch_sub(charge) < charge)
      return;

    auto* kept = new (::operator new(bytes)) CachedRow{number, newest_.load()};
    while (!newest_.compare_exchange_weak(kept->older, kept)) {
    }
    auto* sizes = const_cast<size_t*>(kept->sizes());
    size_t* next = sizes + columns.size();
    for (size_t f = 0; f < columns.size(); next += WordsToHold(sizes[f++])) {
      sizes[f] = size_of(f);
      if (columns[f] != nullptr)
        std::copy_n(columns[f][row].data, sizes[f],
                    reinterpret_cast<std::byte*>(next));
    }
    SlotOf(number).compare_exchange_strong(before, kept,
                                           std::memory_order_release);
  }

  LoaderPtr input_;
  uint32_t first_leaf_;
  std::vector<uint64_t> leaf_starts_;
  uint64_t slot_count_;
  std::unique_ptr<Slot[], void (*)(void*)> slots_ = {nullptr, std::free};
  mutable std::atomic<int64_t> room_;
  mutable std::atomic<CachedRow*> newest_ = nullptr;
};

}  // namespace

LoaderPtr MakeCacheLoader(const LoaderBranch& input,
                          const std::vector<uint64_t>& leaf_sizes,
                          uint64_t max_bytes) {
  return std::make_shared<CacheLoader>(input, leaf_sizes, max_bytes);
}

}  // namespace isofeed::internal
