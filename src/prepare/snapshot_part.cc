#include "src/prepare/snapshot_part.h"

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "src/base/features.h"
#include "src/base/float_mode.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/formats/snapshot/snapshot_layout.h"
#include "src/prepare/chunks.h"
#include "src/store/block_cache.h"
#include "src/store/words.h"

namespace isofeed::internal {
namespace {

// The bytes of kept documents, and those of chunks that wait for an earlier
// one, each stay near this.
constexpr uint64_t kSnapshotBufferBytes = uint64_t{128} << 20;

// One .npy file, whose number of rows is known only at its end.
class ArrayWriter {
 public:
  absl::Status Open(const std::string& path) {
    ISOFEED_ASSIGN_OR_RETURN(file_, FileSystemOf(path).Replace(path));
    return Append(std::string(kArrayHeaderBytes, ' '));
  }

  absl::Status Append(std::string_view bytes) {
    summer_.Add(bytes);
    size_ += bytes.size();
    return file_->Append(bytes);
  }

  uint64_t payload_bytes() const { return size_ - kArrayHeaderBytes; }

  // Adds the checksums of the file's blocks to `sums`.
  absl::Status Commit(const std::string& header, IndexWords& sums) {
    IndexWords own = std::move(summer_).Finish();
    own[0] = BlockSum(header.data(), header.size(), 0);
    sums.insert(sums.end(), own.begin(), own.end());
    ISOFEED_RETURN_IF_ERROR(file_->OverwriteStart(header));
    return file_->Commit();
  }

 private:
  std::unique_ptr<WritableFile> file_;
  BlockSummer summer_;
  uint64_t size_ = 0;
};

// Consecutive rows, loaded and copied out of their scratch memory.
struct LoadedChunk {
  // For each feature: its values, and the bytes of them up to the end of each
  // row.
  std::vector<std::string> values;
  std::vector<IndexWords> ends;
  uint64_t end_position = 0;
  uint64_t rows = 0;
  uint64_t bytes = 0;
  std::vector<absl::Status> bad_rows = {};
};

class PartWriter {
 public:
  PartWriter(const RowsToStore& rows, uint64_t begin, proto::SnapshotPart& part)
      : rows_(rows),
        schema_(rows.loader->schema()),
        part_(part),
        values_(schema_.size()),
        offsets_(schema_.size()),
        next_position_(begin) {}

  absl::Status Open(const std::string& folder) {
    const SnapshotColumns columns = ColumnsFor(schema_);
    for (int i = 0; i < columns.size(); ++i) {
      ISOFEED_RETURN_IF_ERROR(
          values_[i].Open(JoinPath(folder, columns[i].values())));
      if (!schema_[i].is_variable()) continue;
      ISOFEED_RETURN_IF_ERROR(
          offsets_[i].Open(JoinPath(folder, columns[i].offsets())));
      ISOFEED_RETURN_IF_ERROR(offsets_[i].Append(BytesOfWords({0})));
    }
    return absl::OkStatus();
  }

  // Thread-safe. Each chunk must start after all earlier ones have.
  absl::Status AddChunk(uint64_t begin, uint64_t end) {
    absl::Status status = Guarded([&]() -> absl::Status {
      ISOFEED_ASSIGN_OR_RETURN(LoadedChunk chunk, LoadChunk(begin, end));
      return AppendInTurn(begin, std::move(chunk));
    });
    const std::lock_guard lock(mutex_);
    failed_ = failed_ || !status.ok();
    appended_.notify_all();
    return status;
  }

  absl::Status Commit(const std::string& folder) {
    IndexWords sums = {0};
    for (size_t i = 0; i < schema_.size(); ++i) {
      const Feature& feature = schema_[i];
      const bool varies = feature.is_variable();
      part_.add_value_bytes(values_[i].payload_bytes());
      ISOFEED_RETURN_IF_ERROR(values_[i].Commit(
          ArrayHeader(feature.dtype,
                      varies ? values_[i].payload_bytes() / UnitBytes(feature)
                             : part_.records(),
                      absl::MakeSpan(feature.shape).subspan(varies ? 1 : 0)),
          sums));
      if (varies)
        ISOFEED_RETURN_IF_ERROR(offsets_[i].Commit(
            ArrayHeader(DType::kInt64, part_.records() + 1, {}), sums));
    }
    part_.set_checksum(sums[0] = Stamp().With(BytesOfWords(sums)).low);
    return WriteWholeFile(JoinPath(folder, kPartSums),
                          ArrayHeader(DType::kUint64, sums.size(), {})
                              .append(BytesOfWords(sums)));
  }

 private:
  absl::StatusOr<LoadedChunk> LoadChunk(uint64_t begin, uint64_t end) {
    Workspace workspace;
    ResolveRange(*rows_.root, workspace, {}, begin, end, workspace.positions,
                 workspace.rows);
    std::vector<RowRef> rows;
    for (uint32_t id = 0; id < end - begin; ++id)
      rows.push_back({workspace.rows[id].data(),
                      static_cast<uint32_t>(workspace.rows[id].size()), id});
    LoadedChunk chunk = {std::vector<std::string>(schema_.size()),
                         std::vector<IndexWords>(schema_.size()), end};
    ISOFEED_RETURN_IF_ERROR(LoadRows(rows, /*further_attempts=*/2, chunk));
    return chunk;
  }

  // A bad row is tried again before it is left out for good, in case its fault
  // was a passing one.
  absl::Status LoadRows(absl::Span<const RowRef> rows, int further_attempts,
                        LoadedChunk& chunk) {
    const StandardFloatMode mode;
    LoadContext context;
    context.setting() = {.documents = &documents_,
                         .masks_bad_records = rows_.bad_record_limit > 0,
                         .reads_once = true};
    context.Start(0, 0, rows_.leaf_ids, rows.size());
    const auto columns = context.arena().Array<Cell*>(schema_.size());
    for (Cell*& column : columns) column = context.NewColumn(rows.size());
    rows_.loader->Load(context, rows, columns);
    if (context.used_random())
      return Invalid(
          "a stage before it draws random numbers, which would be stored once "
          "and repeat in each epoch; move that stage after the snapshot");
    for (size_t i = 0; i < columns.size() && !context.any_failed(); ++i) {
      size_t bytes = chunk.values[i].size();
      for (const RowRef& row : rows) bytes += columns[i][row.id].size;
      chunk.values[i].reserve(bytes);
    }
    for (const RowRef& row : rows) {
      if (absl::Status fault = FaultOf(row, context); !fault.ok()) {
        if (!absl::IsDataLoss(fault)) return fault;
        if (rows_.bad_record_limit == 0)
          return Damaged(
              fault.message(),
              " (a mask_bad_records stage would leave such rows out)");
        if (further_attempts > 0) {
          ISOFEED_RETURN_IF_ERROR(LoadRows({{row.pieces, row.piece_count, 0}},
                                           further_attempts - 1, chunk));
          continue;
        }
        chunk.bad_rows.push_back(std::move(fault));
      }
      if (context.failed(row.id)) continue;
      ++chunk.rows;
      for (size_t i = 0; i < columns.size(); ++i) {
        const Cell& cell = columns[i][row.id];
        chunk.values[i].append(reinterpret_cast<const char*>(cell.data),
                               cell.size);
        chunk.ends[i].push_back(chunk.values[i].size());
        chunk.bytes += cell.size + 8;
      }
    }
    return absl::OkStatus();
  }

  // Of the row or of a document in it. A row that a filter has rejected has
  // none.
  absl::Status FaultOf(const RowRef& row, LoadContext& context) const {
    absl::Status fault;
    for (const auto& [id, document, status] : context.document_errors()) {
      if (id == row.id && (fault.ok() || absl::IsDataLoss(fault)))
        fault = At(status, rows_.describe(document));
    }
    if (!context.failed(row.id) ||
        context.ErrorOf(row.id) == LeftOutOnPurpose())
      return fault;
    return At(context.ErrorOf(row.id), rows_.describe(*row.pieces));
  }

  absl::Status AppendInTurn(uint64_t begin, LoadedChunk chunk) {
    std::unique_lock lock(mutex_);
    appended_.wait(lock, [&] {
      return failed_ || begin == next_position_ ||
             waiting_bytes_ < kSnapshotBufferBytes;
    });
    if (failed_) return absl::OkStatus();
    waiting_bytes_ += chunk.bytes;
    waiting_.emplace(begin, std::move(chunk));
    while (auto next = waiting_.extract(next_position_)) {
      // No other thread writes meanwhile, because none finds its turn come.
      lock.unlock();
      ISOFEED_RETURN_IF_ERROR(Append(next.mapped()));
      lock.lock();
      waiting_bytes_ -= next.mapped().bytes;
      next_position_ = next.mapped().end_position;
    }
    return absl::OkStatus();
  }

  absl::Status Append(LoadedChunk& chunk) {
    constexpr uint64_t kMostWarnings = 3;
    for (const absl::Status& fault : chunk.bad_rows) {
      part_.set_bad_records(part_.bad_records() + 1);
      if (part_.bad_records() > rows_.bad_record_limit)
        return At(TooManyBadRows(rows_.bad_record_limit), fault.message());
      (part_.bad_records() <= kMostWarnings ? LogWarning : LogInfo)(
          absl::StrCat("snapshot: left out ", fault.message()));
    }
    part_.set_records(part_.records() + chunk.rows);
    for (size_t i = 0; i < schema_.size(); ++i) {
      if (schema_[i].is_variable()) {
        const uint64_t unit = UnitBytes(schema_[i]);
        for (uint64_t& end : chunk.ends[i])
          end = (values_[i].payload_bytes() + end) / unit;
        ISOFEED_RETURN_IF_ERROR(
            offsets_[i].Append(BytesOfWords(chunk.ends[i])));
      }
      ISOFEED_RETURN_IF_ERROR(values_[i].Append(chunk.values[i]));
    }
    return absl::OkStatus();
  }

  const RowsToStore& rows_;
  const Schema& schema_;
  proto::SnapshotPart& part_;
  BlockCache documents_{kSnapshotBufferBytes};
  std::vector<ArrayWriter> values_;
  std::vector<ArrayWriter> offsets_;

  std::mutex mutex_;
  std::condition_variable appended_;
  // The chunks that were loaded before their turn, by their first positions.
  std::map<uint64_t, LoadedChunk> waiting_ ABSL_GUARDED_BY(mutex_);
  uint64_t waiting_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t next_position_ ABSL_GUARDED_BY(mutex_);
  bool failed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace

absl::Status TooManyBadRows(uint64_t limit) {
  return Damaged("there are more bad rows than the limit of ", limit,
                 "; repair the data, or raise it");
}

absl::Status WritePartArrays(const RowsToStore& rows, uint64_t begin,
                             uint64_t end, const std::string& folder,
                             Progress& progress, proto::SnapshotPart& part) {
  PartWriter writer(rows, begin, part);
  ISOFEED_RETURN_IF_ERROR(writer.Open(folder));
  ISOFEED_RETURN_IF_ERROR(ForEachChunk(
      end - begin, /*least_rows=*/8, [&](uint64_t first, uint64_t stop) {
        ISOFEED_RETURN_IF_ERROR(writer.AddChunk(begin + first, begin + stop));
        progress.Advance(stop - first);
        return absl::OkStatus();
      }));
  return writer.Commit(folder);
}

}  // namespace isofeed::internal
