#include "src/load/document_parts.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "src/base/features.h"
#include "src/base/status.h"
#include "src/store/block_cache.h"

namespace isofeed::internal {

namespace {

// A copy of a document's cells, for the rows that hold its other parts.
struct KeptDocument final : BlockCache::Block {
  uint64_t bytes() const override {
    uint64_t total = 0;
    for (const std::string& cell : cells)
      total += sizeof(std::string) + cell.size();
    return total;
  }

  std::vector<std::string> cells;
  bool used_random = false;
  // Elements that rows have taken. Once all have been, it is of no more use.
  mutable std::atomic<uint64_t> taken = 0;
};

absl::Span<Cell*> NewColumnsLike(LoadContext& context, Columns columns,
                                 size_t rows) {
  const auto made = context.arena().Array<Cell*>(columns.size());
  for (size_t f = 0; f < columns.size(); ++f)
    made[f] = columns[f] == nullptr ? nullptr : context.NewColumn(rows);
  return made;
}

}  // namespace

DocumentParts::DocumentParts(LoaderPtr input, PartsRule rule)
    : input_(std::move(input)), rule_(std::move(rule)) {
  for (const size_t feature : rule_.features)
    element_bytes_.push_back(ElementBytes(input_->schema()[feature]));
  const bool untouched =
      rule_.arity == 1 &&
      std::all_of(rule_.features.begin(), rule_.features.end(),
                  [&](size_t feature) { return input_->BorrowsAll(feature); });
  for (size_t i = 0; i < rule_.lengths->leaves().size(); ++i) {
    Access access = Access::kKept;
    const StoredRecords* stored = nullptr;
    for (size_t f = 0; untouched && f < rule_.features.size(); ++f) {
      const auto origin =
          input_->OriginOf(rule_.features[f], rule_.lengths->first_leaf() + i);
      stored = origin ? origin->source->stored() : nullptr;
      access = stored != nullptr
                   ? (stored->reads_ranges(origin->feature) ? Access::kRange
                                                            : Access::kKept)
               : origin && origin->source->Memory(origin->feature)
                   ? Access::kWhole
                   : Access::kKept;
      if (access == Access::kKept) break;
    }
    access_.push_back(access);
    ranged_files_.push_back(access == Access::kRange ? stored : nullptr);
  }
}

// Each document's length and place are cache misses, which overlap only in a
// loop of their own.
void DocumentParts::PrefetchLookUps(absl::Span<const RowRef> parts) const {
  for (const RowRef& part : parts) {
    const Piece& piece = *part.pieces;
    rule_.lengths->Prefetch(piece);
    if (const StoredRecords* files =
            ranged_files_[piece.leaf - rule_.lengths->first_leaf()])
      files->PrefetchIndexEntry(piece.record);
  }
}

DocumentParts::Access DocumentParts::AccessFor(const LoadContext& context,
                                               const Piece& part,
                                               Columns columns) const {
  // Reading a little too much is cheaper than reading by itself.
  constexpr uint64_t kHarmlessBytes = 1024;
  Access access = access_[part.leaf - rule_.lengths->first_leaf()];
  if (access == Access::kWhole) return access;
  const uint64_t others = (*rule_.lengths)[part] - part.length;
  if (others == 0) return Access::kWhole;
  if (access == Access::kRange) {
    const auto wanted = [&](size_t f) { return columns[f] != nullptr; };
    const size_t cut =
        std::count_if(rule_.features.begin(), rule_.features.end(), wanted);
    if (cut + std::count(columns.begin(), columns.end(), nullptr) ==
        columns.size())
      return others * element_bytes_[0] > kHarmlessBytes ? access
                                                         : Access::kWhole;
  }
  return context.setting().documents != nullptr ? Access::kKept
                                                : Access::kWhole;
}

void DocumentParts::Load(LoadContext& context, absl::Span<const RowRef> parts,
                         Columns columns) const {
  PrefetchLookUps(parts);
  const auto whole = context.arena().Array<RowRef>(parts.size());
  const auto places = context.arena().Array<size_t>(parts.size());
  size_t count = 0;
  for (size_t row = 0; row < parts.size(); ++row) {
    const RowRef& part = parts[row];
    if (context.failed(part.id)) continue;
    const Access access = AccessFor(context, *part.pieces, columns);
    if (access == Access::kKept) {
      LoadKept(context, part, row, columns);
    } else if (access == Access::kWhole ||
               !ReadRange(context, part, row, columns)) {
      whole[count] = part;
      places[count++] = row;
    }
  }
  if (count == 0 && !parts.empty()) return;

  const Columns loaded =
      count == parts.size() ? columns : NewColumnsLike(context, columns, count);
  LoadWhole(context, whole.first(count), loaded);
  for (size_t i = 0; i < count; ++i) {
    if (context.failed(whole[i].id)) continue;
    for (size_t f = 0; count < parts.size() && f < columns.size(); ++f) {
      if (columns[f] != nullptr) columns[f][places[i]] = loaded[f][i];
    }
    CutToPart(*whole[i].pieces, places[i], columns);
  }
}

bool DocumentParts::ReadRange(LoadContext& context, const RowRef& part,
                              size_t row, Columns columns) const {
  const Piece& piece = *part.pieces;
  for (size_t f = 0; f < rule_.features.size(); ++f) {
    if (columns[rule_.features[f]] == nullptr) continue;
    const Loader::Origin origin =
        *input_->OriginOf(rule_.features[f], piece.leaf);
    const size_t unit = element_bytes_[f];
    const size_t whole = (*rule_.lengths)[piece] * unit;
    const size_t size = BytesOfPart(piece, unit, whole);
    const std::byte* bytes = origin.source->stored()->ReadRange(
        piece.record, origin.feature, {whole, piece.offset * unit, size},
        context.arena());
    if (bytes == nullptr) return false;
    columns[rule_.features[f]][row] = {const_cast<std::byte*>(bytes), size};
  }
  return true;
}

void DocumentParts::LoadKept(LoadContext& context, const RowRef& part,
                             size_t row, Columns columns) const {
  const Piece& piece = *part.pieces;
  // The random key stands for the seed and the epoch.
  Stamp key = {reinterpret_cast<uintptr_t>(this), context.RandomKey(0)};
  for (const Piece& each : absl::MakeSpan(part.pieces, part.piece_count)) {
    const uint64_t words[] = {each.leaf, each.record, each.pass};
    key = key.With(
        std::string_view{reinterpret_cast<const char*>(words), sizeof(words)});
  }
  BlockCache& cache = *context.setting().documents;
  const absl::StatusOr<BlockCache::Pin> pin =
      cache.Get(key, [&]() -> absl::StatusOr<BlockCache::Pin> {
        const Columns loaded = NewColumnsLike(context, columns, 1);
        const bool random_before = context.ForgetRandom();
        LoadWhole(context, {&part, 1}, loaded);
        auto document = std::make_shared<KeptDocument>();
        document->used_random = context.used_random();
        if (random_before) context.NoteRandom();
        if (context.failed(part.id)) return context.ErrorOf(part.id);
        for (const Cell* column : loaded) {
          std::string& cell = document->cells.emplace_back();
          if (column != nullptr)
            cell.assign(reinterpret_cast<const char*>(column->data),
                        column->size);
        }
        return document;
      });
  if (!pin.ok()) return context.Fail(part.id, pin.status());

  const auto& document = static_cast<const KeptDocument&>(**pin);
  context.arena().Keep(*pin);
  if (document.used_random) context.NoteRandom();
  for (size_t f = 0; f < columns.size(); ++f) {
    const std::string& cell = document.cells[f];
    if (columns[f] != nullptr)
      columns[f][row] = {
          reinterpret_cast<std::byte*>(const_cast<char*>(cell.data())),
          cell.size()};
  }
  // A replay may name any part, so even a kept document is checked for each.
  if (absl::Status status = CheckLengths(context, piece, row, columns);
      !status.ok())
    return context.Fail(part.id, std::move(status));
  CutToPart(piece, row, columns);
  if ((document.taken += piece.length) >= (*rule_.lengths)[piece])
    cache.Erase(key);
}

void DocumentParts::LoadWhole(LoadContext& context,
                              absl::Span<const RowRef> parts,
                              Columns columns) const {
  const auto documents = context.arena().Array<RowRef>(parts.size());
  Piece* next = context.arena().Array<Piece>(parts.size() * rule_.arity).data();
  for (size_t i = 0; i < parts.size(); ++i, next += rule_.arity) {
    std::copy_n(parts[i].pieces, rule_.arity, next);
    next->offset = next->length = 0;
    documents[i] = {next, parts[i].piece_count, parts[i].id};
  }
  input_->Load(context, documents, columns);
  for (size_t i = 0; i < parts.size(); ++i) {
    if (context.failed(parts[i].id)) continue;
    if (absl::Status status =
            CheckLengths(context, *parts[i].pieces, i, columns);
        !status.ok())
      context.Fail(parts[i].id, std::move(status));
  }
}

absl::Status DocumentParts::CheckLengths(const LoadContext& context,
                                         const Piece& part, size_t row,
                                         Columns columns) const {
  const uint64_t planned = (*rule_.lengths)[part];
  if (part.offset + part.length > planned)
    return Refused("record ", part.record, " has no elements ", part.offset,
                   " to ", part.offset + part.length,
                   "; replay it with the data that was recorded");
  for (size_t f = 0; f < rule_.features.size(); ++f) {
    const Cell* column = columns[rule_.features[f]];
    if (column == nullptr || column[row].size == planned * element_bytes_[f])
      continue;
    const Schema& schema = input_->schema();
    const std::string found =
        absl::StrCat("record ", part.record, " has a length of ",
                     column[row].size / element_bytes_[f], " in \"",
                     schema[rule_.features[f]].name, "\", but ", planned);
    if (f == 0)
      return Refused(found,
                     " was planned; make its source and its maps give the same "
                     "every time, "
                     "and change a map's `version` when its code changes");
    const std::string message =
        absl::StrCat(found, " in \"", schema[rule_.features[0]].name,
                     "\"; list only features of one length in the stage's "
                     "`features`, or select them first");
    return context.setting().masks_bad_records ? Damaged(message)
                                               : Invalid(message);
  }
  return absl::OkStatus();
}

void DocumentParts::CutToPart(const Piece& part, size_t row,
                              Columns columns) const {
  for (size_t f = 0; f < rule_.features.size(); ++f) {
    if (Cell* column = columns[rule_.features[f]])
      column[row] = {column[row].data + part.offset * element_bytes_[f],
                     BytesOfPart(part, element_bytes_[f], column[row].size)};
  }
}

size_t DocumentParts::BytesOfPart(const Piece& part, size_t unit,
                                  size_t document_bytes) const {
  const bool has_next =
      rule_.with_next && (part.offset + part.length) * unit < document_bytes;
  return (part.length + size_t{has_next ? 1U : 0U}) * unit;
}

}  // namespace isofeed::internal
