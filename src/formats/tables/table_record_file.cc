#include "src/formats/tables/table_record_file.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <string>
#include <utility>

#include "absl/strings/strip.h"
#include "src/base/status.h"
#include "src/base/task_hints.h"
#include "src/formats/common/block_record_file.h"

namespace isofeed::internal {

namespace {

struct CachedFooter final : BlockCache::Block {
  explicit CachedFooter(TablePtr parsed) : table(std::move(parsed)) {}
  uint64_t bytes() const override { return table->memory_bytes(); }
  TablePtr table;
};

// The first record of each group, and then the number of records.
std::vector<uint64_t> GroupStarts(const Table& table) {
  std::vector<uint64_t> starts = {0};
  for (const uint64_t rows : table.group_rows())
    starts.push_back(starts.back() + rows);
  return starts;
}

// A footer can take megabytes, and a source can have very many files. So a
// record file keeps only where its groups lie, and leaves the rest to a cache.
class TableRecordFile final : public BlockRecordFile {
 public:
  TableRecordFile(std::shared_ptr<TableSource> source, FilePtr file,
                  OpenedTable opened, std::vector<ColumnReader> readers,
                  std::vector<uint64_t> starts)
      : BlockRecordFile(file->name(), source->schema, starts.back(),
                        {opened.data}),
        source_(std::move(source)),
        file_(std::move(file)),
        readers_(std::move(readers)),
        starts_(std::move(starts)) {
    for (size_t group = 0; group < groups(); ++group) {
      for (const ColumnReader& reader : readers_) {
        const auto& request = reader.request();
        ranges_.push_back(request.has_value()
                              ? opened.table->RangeOf(group, request->column)
                              : Table::Range{0, 0});
      }
    }
    GroupCache::footers()
        ->Get(KeyOf(0, 0),
              [&] {
                return std::make_shared<CachedFooter>(std::move(opened.table));
              })
        .IgnoreError();
  }

  ~TableRecordFile() override {
    source_->cache.groups()->Erase(KeyOf(0, 0), KeyOf(UINT32_MAX, UINT64_MAX));
    GroupCache::footers()->Erase(KeyOf(0, 0));
  }

  // These are of the user's file, and not of what is derived from it.
  absl::StatusOr<uint64_t> Fingerprint() const override {
    return file_->Fingerprint();
  }
  absl::StatusOr<Stamp> HashOfContent() const override {
    ISOFEED_ASSIGN_OR_RETURN(const Stamp hash, file_->HashOfContent());
    return Stamp().With(hash);
  }

  void Ranges(uint64_t record, const FeatureSet& features,
              ReadHints& hints) const override {
    const size_t first = BlockOf(record) * readers_.size();
    for (size_t f = 0; f < features.size(); ++f) {
      const auto [offset, size] = ranges_[first + f];
      if (features[f] && size > 0) hints.Add({&data(), offset, size});
    }
  }

  size_t BlockOf(uint64_t record) const override {
    return std::ranges::upper_bound(starts_, record) - starts_.begin() - 1;
  }

  bool IsCached(size_t group, const WantedFeatures& wanted) const override {
    return source_->cache.groups()->Has(KeyOf(group, wanted.hash));
  }

  bool ReadRows(absl::Span<const Row> rows, const WantedFeatures& wanted,
                bool wait, RowSink& sink) const override {
    const absl::StatusOr<BlockCache::Pin> pin =
        FindGroup(rows[0].block, wanted, wait);
    if (pin.ok() && *pin == nullptr) return false;
    const auto* group =
        pin.ok() ? static_cast<const GroupCache::Group*>(pin->get()) : nullptr;
    ForkSafeBlockCache& cache = source_->cache.groups();
    if (group != nullptr && group->CountRead(rows.size()) && sink.reads_once())
      cache->Erase(KeyOf(rows[0].block, wanted.hash));
    if (group == nullptr || !group->damage().ok()) {
      for (const Row& row : rows) {
        sink.Fail(row.row, group == nullptr
                               ? pin.status()
                               : At(group->damage(), Locate(row.record)));
      }
      return true;
    }
    // Rows borrow from the group, which saves a copy. A group that is lent
    // cannot be evicted, so they are copied once the cache is over its budget.
    const bool lent = cache->bytes() <= cache.budget();
    if (lent) sink.arena().Keep(*pin);
    const std::vector<Cells>* column = group->decoded().columns.data();
    for (size_t f = 0; f < readers_.size(); ++f) {
      if (wanted.set[f])
        PutColumn(rows, f,
                  readers_[f].request().has_value() ? column++ : nullptr, lent,
                  sink);
    }
    return true;
  }

  void DecodeAfter(size_t group, const WantedFeatures& wanted) const override {
    const uint64_t end =
        std::min<uint64_t>(groups(), group + 1 + source_->cache.GroupsAhead());
    while (++group < end) {
      if (IsCached(group, wanted)) continue;
      // The read that needs the group will meet any fault again.
      return FindGroup(group, wanted, /*wait=*/false).IgnoreError();
    }
  }

 private:
  size_t groups() const { return starts_.size() - 1; }
  const File& data() const { return *files()[0]; }
  Stamp KeyOf(uint64_t group, uint64_t features) const {
    return {id_ << 32 | group, features};
  }

  static uint64_t NewId() {
    static std::atomic<uint64_t> next = 0;
    return next++;
  }

  // `runs` is null if the file has no values for the feature. `lent` says that
  // the sink's arena keeps them.
  void PutColumn(absl::Span<const Row> rows, size_t feature,
                 const std::vector<Cells>* runs, bool lent,
                 RowSink& sink) const {
    const ColumnReader& reader = readers_[feature];
    const auto mapping = reinterpret_cast<uintptr_t>(data().data());
    for (const Row& row : rows) {
      absl::Status status;
      if (runs == nullptr) {
        status = reader.PutNull(row.row, feature, sink);
      } else {
        uint64_t index = row.record - starts_[row.block];
        const Cells* cells = runs->data();
        while (index >= cells->rows) index -= cells++->rows;
        const bool mapped =
            mapping != 0 &&
            reinterpret_cast<uintptr_t>(cells->values) - mapping <
                data().size();
        status =
            reader.Put(*cells, index, lent || mapped, row.row, feature, sink);
      }
      if (!status.ok()) sink.Fail(row.row, At(status, Locate(row.record)));
    }
  }

  absl::StatusOr<BlockCache::Pin> FindGroup(size_t group,
                                            const WantedFeatures& wanted,
                                            bool wait) const {
    const auto decode = [&] { return Decode(group, wanted.set); };
    ForkSafeBlockCache& cache = source_->cache.groups();
    const Stamp key = KeyOf(group, wanted.hash);
    return wait ? cache->Get(key, std::ref(decode))
                : cache->TryGet(key, std::ref(decode));
  }

  absl::StatusOr<BlockCache::Pin> FindFooter() const {
    return GroupCache::footers()->Get(
        KeyOf(0, 0), [&]() -> absl::StatusOr<BlockCache::Pin> {
          absl::StatusOr<OpenedTable> opened =
              source_->open(file_, source_->context);
          if (opened.ok())
            return std::make_shared<CachedFooter>(std::move(opened->table));
          // It was whole before, so this is a fault of the storage.
          return absl::IsDataLoss(opened.status())
                     ? Refused(opened.status().message())
                     : opened.status();
        });
  }

  absl::StatusOr<BlockCache::Pin> Decode(size_t group,
                                         const FeatureSet& features) const {
    ISOFEED_ASSIGN_OR_RETURN(const BlockCache::Pin footer, FindFooter());
    std::vector<ColumnRequest> requests;
    for (size_t f = 0; f < readers_.size(); ++f) {
      const auto& request = readers_[f].request();
      if (features[f] && request.has_value()) requests.push_back(*request);
    }
    const uint64_t rows = starts_[group + 1] - starts_[group];
    NoteDecodedBlock();
    DecodedGroup decoded;
    absl::Status status = ReadTableFile(
        data(), source_->context.options.io, absl::StrCat("row group ", group),
        [&](TableInput& input) {
          if (requests.empty()) return;
          DecodedGroup all =
              static_cast<const CachedFooter&>(*footer).table->Decode(
                  input, group, requests);
          for (const std::vector<Cells>& runs : all.columns)
            CheckRows(runs, rows);
          decoded = std::move(all);
        });
    if (!status.ok() && !absl::IsDataLoss(status)) return status;
    // Each row's error names the file again.
    if (!status.ok())
      status = Damaged(absl::StripPrefix(status.message(), name() + ": "));
    return source_->cache.NewGroup(std::move(status), std::move(decoded), rows);
  }

  static void CheckRows(const std::vector<Cells>& runs, uint64_t rows) {
    uint64_t found = 0;
    for (const Cells& cells : runs) found += cells.rows;
    if (found != rows) {
      throw TableError(
          TableError::Kind::kDamaged,
          absl::StrCat("a column has ", found, " rows in place of ", rows));
    }
  }

  const std::shared_ptr<TableSource> source_;
  const FilePtr file_;
  const std::vector<ColumnReader> readers_;
  const std::vector<uint64_t> starts_;
  // For each group, and in it each feature.
  std::vector<Table::Range> ranges_;
  const uint64_t id_ = NewId();
};

}  // namespace

absl::StatusOr<RecordFilePtr> MakeTableRecordFile(
    std::shared_ptr<TableSource> source, FilePtr file, OpenedTable opened,
    std::vector<ColumnReader> readers) {
  std::vector<uint64_t> starts = GroupStarts(*opened.table);
  return std::make_unique<const TableRecordFile>(
      std::move(source), std::move(file), std::move(opened), std::move(readers),
      std::move(starts));
}

}  // namespace isofeed::internal
