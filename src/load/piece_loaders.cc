#include "src/load/piece_loaders.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/load/prefetch.h"
#include "src/load/row_sink.h"

namespace isofeed::internal {

namespace {

class PartsLoader : public Loader {
 public:
  std::optional<Origin> OriginOf(size_t /*feature*/,
                                 uint32_t /*leaf*/) const final {
    return std::nullopt;
  }

 protected:
  PartsLoader(Schema schema, const LoaderPtr& input, PartsRule rule)
      : Loader(std::move(schema)),
        input_width_(input->schema().size()),
        parts_(input, std::move(rule)) {}

  const PartsRule& rule() const { return parts_.rule(); }

  // One for each document of each row, with ids of their own.
  absl::Span<const RowRef> ListParts(LoadContext& context,
                                     absl::Span<const RowRef> rows) const {
    const auto arity = static_cast<uint32_t>(rule().arity);
    size_t count = 0;
    for (const RowRef& row : rows) count += row.piece_count / arity;
    const auto parts = context.arena().Array<RowRef>(count);
    RowRef* next = parts.data();
    uint32_t id = context.AddRows(count);
    for (const RowRef& row : rows) {
      for (size_t i = 0; i + arity <= row.piece_count; i += arity)
        *next++ = {row.pieces + i, arity, id++};
    }
    return parts;
  }

  size_t input_width_;
  DocumentParts parts_;
};

class PackLoader final : public PartsLoader {
 public:
  PackLoader(Schema schema, const LoaderPtr& input, PartsRule rule,
             PackedRow row)
      : PartsLoader(std::move(schema), input, std::move(rule)),
        row_(std::move(row)),
        ids_(this->rule().features.size()),
        labels_(ids_ + 3),
        sources_(labels_ + (row_.labels ? 1 : 0)),
        lengths_(sources_ + (row_.sources.empty() ? 0 : 1)) {}

  void Load(LoadContext& context, absl::Span<const RowRef> rows,
            Columns columns) const override {
    const absl::Span<const RowRef> parts = ListParts(context, rows);
    const auto loaded = context.arena().Array<Cell*>(input_width_);
    std::fill(loaded.begin(), loaded.end(), nullptr);
    for (size_t f = 0; f < rule().features.size(); ++f) {
      if (columns[f] != nullptr ||
          (HasLabels(f) && columns[labels_] != nullptr))
        loaded[rule().features[f]] = context.NewColumn(parts.size());
    }
    if (const RecordScreen* screen = context.setting().screen) {
      for (const RowRef& part : parts) {
        if (absl::Status status =
                screen->Check({part.pieces, part.piece_count});
            !status.ok())
          context.Fail(part.id, std::move(status));
      }
    }
    parts_.Load(context, parts, loaded);
    if (parts.empty()) return;
    const absl::Span<const bool> bad = PassErrorsOn(context, rows, parts);

    RowSink sink(context, schema(), rows, columns);
    LabelledRun* const runs =
        context.arena().Array<LabelledRun>(parts.size()).data();
    LabelledRun* runs_end = runs;
    for (size_t index = 0, first = 0; index < rows.size(); ++index) {
      const RowParts row = {index, parts, bad, first,
                            first + rows[index].piece_count / rule().arity};
      first = row.end;
      if (std::all_of(bad.begin() + row.begin, bad.begin() + row.end,
                      std::identity()))
        sink.Fail(index, LeftOutOnPurpose());
      if (sink.failed(index) || !WriteSegments(row, sink)) continue;
      for (size_t f = 0; f < rule().features.size(); ++f) {
        const Cell* cells = loaded[rule().features[f]];
        if (cells == nullptr) continue;
        if (HasLabels(f)) {
          runs_end = ListRuns(row, f, cells, sink, runs_end);
        } else {
          CopyParts(row, f, cells, sink);
        }
      }
    }
    if (runs_end != runs)
      WriteLabelledRuns(*row_.labels, absl::MakeSpan(runs, runs_end));
  }

 private:
  // A row, which holds the parts from `begin` to below `end`.
  struct RowParts {
    uint32_t LengthOf(size_t part) const { return parts[part].pieces->length; }

    size_t index;
    absl::Span<const RowRef> parts;
    absl::Span<const bool> bad;
    size_t begin;
    size_t end;
  };

  bool HasLabels(size_t feature) const {
    return row_.labels && row_.labels->feature == feature;
  }

  void CopyParts(const RowParts& row, size_t feature, const Cell* cells,
                 RowSink& sink) const {
    const size_t bytes = parts_.element_bytes(feature);
    std::byte* next = sink.Allocate(row.index, feature, row_.length * bytes);
    std::byte* const end = next + row_.length * bytes;
    for (size_t i = row.begin; i < row.end; ++i) {
      const size_t size = row.LengthOf(i) * bytes;
      PrefetchAhead(cells, i, row.parts.size(), 256);
      if (row.bad[i]) {
        FillWith(next, next + size, row_.padding[feature]);
      } else {
        std::copy_n(cells[i].data, size, next);
      }
      next += size;
    }
    FillWith(next, end, row_.padding[feature]);
  }

  // Writes the padding of the row's tokens and labels, and lists the rest from
  // `runs` on. It returns the end of that list.
  LabelledRun* ListRuns(const RowParts& row, size_t feature, const Cell* cells,
                        RowSink& sink, LabelledRun* runs) const {
    const size_t width = row_.padding[feature].size();
    const auto room_for = [&](size_t output) {
      return sink.wants(output)
                 ? sink.Allocate(row.index, output, row_.length * width)
                 : sink.arena().Bytes(row_.length * width);
    };
    std::byte* const tokens = room_for(feature);
    std::byte* const labels = room_for(labels_);
    const auto pad = [&](size_t begin, size_t end) {
      if (begin == end) return;
      // The low bytes come first, so this serves both widths.
      const int64_t ignore = row_.labels->ignore_value;
      FillWith(tokens + begin, tokens + end, row_.padding[feature]);
      FillWith(labels + begin, labels + end,
               {reinterpret_cast<const char*>(&ignore), width});
    };
    size_t at = 0;
    for (size_t i = row.begin; i < row.end; ++i) {
      const uint32_t length = row.LengthOf(i);
      if (row.bad[i] || length == 0) {
        pad(at, at + length * width);
      } else {
        *runs++ = {cells[i].data, tokens + at, labels + at, length,
                   cells[i].size > length * parts_.element_bytes(feature)};
      }
      at += length * width;
    }
    pad(at, row_.length * width);
    return runs;
  }

  // Gives the documents' errors to their rows, and returns which documents
  // failed.
  absl::Span<const bool> PassErrorsOn(LoadContext& context,
                                      absl::Span<const RowRef> rows,
                                      absl::Span<const RowRef> parts) const {
    const auto bad = context.arena().Array<bool>(parts.size());
    std::fill(bad.begin(), bad.end(), false);
    auto errors = context.TakeErrorsFrom(parts[0].id);
    std::sort(errors.begin(), errors.end(),
              [](const auto& a, const auto& b) { return a.first < b.first; });
    size_t row = 0;
    size_t row_end = rows[0].piece_count / rule().arity;
    for (auto& [id, status] : errors) {
      const size_t part = id - parts[0].id;
      while (part >= row_end) row_end += rows[++row].piece_count / rule().arity;
      bad[part] = true;
      if (status != LeftOutOnPurpose())
        context.document_errors().push_back(
            {rows[row].id, *parts[part].pieces, std::move(status)});
    }
    return bad;
  }

  bool WriteSegments(const RowParts& row, RowSink& sink) const {
    uint64_t filled = 0;
    for (size_t i = row.begin; i < row.end; ++i) filled += row.LengthOf(i);
    if (filled > row_.length) {
      sink.Fail(row.index,
                Refused("its parts do not fit in a row; replay it with the "
                        "pipeline that recorded it"));
      return false;
    }
    const auto numbers = [&](size_t feature, size_t count) {
      return sink.wants(feature)
                 ? reinterpret_cast<int32_t*>(sink.Allocate(
                       row.index, feature, count * sizeof(int32_t)))
                 : nullptr;
    };
    SegmentWriter writer = {.ids = numbers(ids_, row_.length),
                            .positions = numbers(ids_ + 1, row_.length)};
    if (sink.wants(ids_ + 2))
      writer.mask = sink.Allocate(row.index, ids_ + 2, row_.length);
    if (!row_.sources.empty()) writer.sources = numbers(sources_, row_.length);
    if (row_.has_segment_lengths)
      writer.lengths = numbers(
          lengths_, row.end - row.begin + (filled < row_.length ? 1 : 0));
    for (size_t i = row.begin; i < row.end; ++i) {
      const uint32_t leaf =
          row.parts[i].pieces->leaf - rule().lengths->first_leaf();
      writer.Add(row.LengthOf(i),
                 row.bad[i] ? 0 : static_cast<int32_t>(i - row.begin + 1),
                 row.bad[i] || row_.sources.empty()
                     ? kNoSource
                     : static_cast<int32_t>(row_.sources[leaf]));
    }
    if (filled < row_.length) writer.Add(row_.length - filled, 0, kNoSource);
    return true;
  }

  PackedRow row_;
  // Where segment_ids, labels, source_ids and segment_lengths stand in the
  // schema, if they are in it.
  size_t ids_, labels_, sources_, lengths_;
};

class UnbatchLoader final : public PartsLoader {
 public:
  UnbatchLoader(Schema schema, const LoaderPtr& input, PartsRule rule)
      : PartsLoader(std::move(schema), input, std::move(rule)) {}

  void Load(LoadContext& context, absl::Span<const RowRef> rows,
            Columns columns) const override {
    // A place that was offered has room for one element, and not for a
    // document.
    for (const size_t feature : rule().features) {
      if (columns[feature] != nullptr)
        std::fill_n(columns[feature], rows.size(),
                    Cell{nullptr, Cell::kUnwritten});
    }
    const absl::Span<const RowRef> parts = ListParts(context, rows);
    parts_.Load(context, parts, columns);
    if (parts.empty()) return;
    for (auto& [id, status] : context.TakeErrorsFrom(parts[0].id))
      context.Fail(rows[id - parts[0].id].id, std::move(status));
  }
};

}  // namespace

void FillWith(std::byte* begin, std::byte* end, const std::string& value) {
  if (begin == end) return;
  std::memcpy(begin, value.data(), value.size());
  const size_t size = end - begin;
  for (size_t filled = value.size(); filled < size; filled *= 2)
    std::memcpy(begin + filled, begin, std::min(filled, size - filled));
}

absl::StatusOr<LoaderPtr> MakePackLoader(const LoaderPtr& input, PartsRule rule,
                                         PackedRow row) {
  Schema schema = Subschema(input->schema(), rule.features);
  for (Feature& feature : schema) feature.shape[0] = row.length;
  schema.push_back({kSegmentIds, DType::kInt32, {row.length}});
  schema.push_back({kPositions, DType::kInt32, {row.length}});
  schema.push_back({kTokenMask, DType::kBool, {row.length}});
  if (row.labels) {
    rule.with_next = true;
    schema[row.labels->feature].dtype = row.labels->to;
    schema.push_back({kLabels, row.labels->to, {row.length}});
  }
  if (!row.sources.empty())
    schema.push_back({kSourceIds, DType::kInt32, {row.length}});
  if (row.has_segment_lengths)
    schema.push_back({kSegmentLengths, DType::kInt32, {kVariable}});
  ISOFEED_RETURN_IF_ERROR(ValidateSchema(schema));
  return std::make_shared<PackLoader>(std::move(schema), input, std::move(rule),
                                      std::move(row));
}

LoaderPtr MakeUnbatchLoader(const LoaderPtr& input, PartsRule rule) {
  Schema schema = input->schema();
  for (const size_t feature : rule.features)
    schema[feature].shape.erase(schema[feature].shape.begin());
  return std::make_shared<UnbatchLoader>(std::move(schema), input,
                                         std::move(rule));
}

}  // namespace isofeed::internal
