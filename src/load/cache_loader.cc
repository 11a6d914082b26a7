#include <atomic>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include "src/base/status.h"
#include "src/load/loaders.h"

namespace isofeed::internal {

namespace {

// Keeps each row that passes through, under its first record. A row's entry is
// the size of each cell, and then the cells.
class CacheLoader final : public Loader {
 public:
  CacheLoader(const LoaderBranch& input,
              const std::vector<uint64_t>& leaf_sizes, uint64_t max_bytes)
      : Loader(input.loader->schema()),
        input_(input.loader),
        first_leaf_(input.first_leaf),
        room_(max_bytes) {
    for (const uint64_t size : leaf_sizes) {
      // The pages of calloc cost nothing until they are touched.
      entries_.emplace_back(
          static_cast<Entry*>(std::calloc(size + 1, sizeof(Entry))), std::free);
      if (entries_.back() == nullptr) throw std::bad_alloc();
    }
  }

  void Load(LoadContext& context, absl::Span<const RowRef> rows,
            Columns columns) const override {
    const auto cells = context.arena().Array<Cell*>(columns.size());
    for (size_t row = 0; row < rows.size(); ++row) {
      const Piece& first = rows[row].pieces[0];
      Entry& entry = entries_[first.leaf - first_leaf_][first.record];
      for (size_t f = 0; f < cells.size(); ++f) cells[f] = &columns[f][row];
      if (const size_t* sizes = entry.load(std::memory_order_acquire)) {
        Lend(sizes, cells);
        continue;
      }
      // One at a time, so that a random draw is blamed on its own row.
      const bool random_before = context.ForgetRandom();
      input_->Load(context, rows.subspan(row, 1), cells);
      if (context.used_random())
        context.Fail(
            rows[row].id,
            Invalid("cache: a stage before it draws random numbers, which "
                    "would then repeat; move that stage after the cache"));
      if (random_before) context.NoteRandom();
      if (!context.failed(rows[row].id)) Keep(cells, entry);
    }
  }

  std::optional<Origin> OriginOf(size_t feature, uint32_t leaf) const override {
    return input_->OriginOf(feature, leaf);
  }

 private:
  using Entry = std::atomic<const size_t*>;

  static size_t Words(size_t bytes) {
    return (bytes + sizeof(size_t) - 1) / sizeof(size_t);
  }

  static void Lend(const size_t* sizes, absl::Span<Cell*> cells) {
    auto* next = const_cast<size_t*>(sizes + cells.size());
    for (size_t f = 0; f < cells.size(); next += Words(sizes[f++]))
      *cells[f] = {reinterpret_cast<std::byte*>(next), sizes[f]};
  }

  void Keep(absl::Span<Cell*> cells, Entry& entry) const {
    size_t words = cells.size();
    for (const Cell* cell : cells) words += Words(cell->size);
    if (words * sizeof(size_t) > room_.load(std::memory_order_relaxed)) return;
    auto block = std::make_unique<size_t[]>(words);
    size_t* next = block.get() + cells.size();
    for (size_t f = 0; f < cells.size(); next += Words(cells[f++]->size)) {
      block[f] = cells[f]->size;
      std::copy_n(cells[f]->data, block[f], reinterpret_cast<std::byte*>(next));
    }
    const std::lock_guard lock(mutex_);
    if (entry.load() != nullptr || words * sizeof(size_t) > room_) return;
    room_ -= words * sizeof(size_t);
    entry.store(blocks_.emplace_back(std::move(block)).get(),
                std::memory_order_release);
  }

  LoaderPtr input_;
  uint32_t first_leaf_;
  std::vector<std::unique_ptr<Entry[], void (*)(void*)>> entries_;
  mutable std::mutex mutex_;
  mutable std::atomic<uint64_t> room_;
  mutable std::vector<std::unique_ptr<size_t[]>> blocks_;
};

}  // namespace

LoaderPtr MakeCacheLoader(const LoaderBranch& input,
                          const std::vector<uint64_t>& leaf_sizes,
                          uint64_t max_bytes) {
  return std::make_shared<CacheLoader>(input, leaf_sizes, max_bytes);
}

}  // namespace isofeed::internal
