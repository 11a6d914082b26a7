#include "src/load/piece_loaders.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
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
             uint32_t length, std::vector<std::string> padding)
      : PartsLoader(std::move(schema), input, std::move(rule)),
        length_(length),
        padding_(std::move(padding)) {}

  void Load(LoadContext& context, absl::Span<const RowRef> rows,
            Columns columns) const override {
    const absl::Span<const RowRef> parts = ListParts(context, rows);
    const auto loaded = context.arena().Array<Cell*>(input_width_);
    std::fill(loaded.begin(), loaded.end(), nullptr);
    for (size_t f = 0; f < rule().features.size(); ++f) {
      if (columns[f] != nullptr)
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
    for (size_t row = 0, first = 0, count = 0; row < rows.size();
         ++row, first += count) {
      count = rows[row].piece_count / rule().arity;
      const auto own = parts.subspan(first, count);
      if (std::all_of(&bad[first], &bad[first] + count, std::identity()))
        sink.Fail(row, LeftOutOnPurpose());
      if (sink.failed(row) || !WriteSegments(own, &bad[first], row, sink))
        continue;
      for (size_t f = 0; f < rule().features.size(); ++f) {
        if (!sink.wants(f)) continue;
        const size_t bytes = parts_.element_bytes(f);
        const Cell* cells = loaded[rule().features[f]];
        std::byte* const begin = sink.Allocate(row, f, length_ * bytes);
        std::byte* next = begin;
        for (size_t i = first; i < first + count; ++i) {
          const size_t size = parts[i].pieces->length * bytes;
          PrefetchAhead(cells, i, parts.size(), 256);
          if (bad[i]) {
            FillWith(next, next + size, padding_[f]);
          } else {
            std::copy_n(cells[i].data, size, next);
          }
          next += size;
        }
        FillWith(next, begin + length_ * bytes, padding_[f]);
      }
    }
  }

 private:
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

  bool WriteSegments(absl::Span<const RowRef> parts, const bool* bad,
                     size_t row, RowSink& sink) const {
    const size_t first = rule().features.size();
    const auto room_for = [&](size_t feature, size_t bytes) {
      return sink.wants(feature) ? sink.Allocate(row, feature, bytes)
                                 : sink.arena().Bytes(bytes);
    };
    auto* ids =
        reinterpret_cast<int32_t*>(room_for(first, length_ * sizeof(int32_t)));
    auto* positions = reinterpret_cast<int32_t*>(
        room_for(first + 1, length_ * sizeof(int32_t)));
    std::byte* mask = room_for(first + 2, length_);
    const auto leave_out = [&](uint32_t begin, uint32_t end) {
      std::fill(ids + begin, ids + end, 0);
      std::fill(positions + begin, positions + end, 0);
      std::memset(mask + begin, 0, end - begin);
    };
    std::memset(mask, 1, length_);
    uint32_t filled = 0;
    for (size_t i = 0; i < parts.size(); ++i) {
      const uint32_t length = parts[i].pieces->length;
      if (length > length_ - filled) {
        sink.Fail(row, Refused("its parts do not fit in a row; replay it with "
                               "the pipeline that recorded it"));
        return false;
      }
      std::fill_n(ids + filled, length, i + 1);
      std::iota(positions + filled, positions + filled + length, 0);
      if (bad[i]) leave_out(filled, filled + length);
      filled += length;
    }
    leave_out(filled, length_);
    return true;
  }

  uint32_t length_;
  std::vector<std::string> padding_;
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
                                         uint32_t length,
                                         std::vector<std::string> padding) {
  Schema schema = Subschema(input->schema(), rule.features);
  for (Feature& feature : schema) feature.shape[0] = length;
  schema.push_back({"segment_ids", DType::kInt32, {length}});
  schema.push_back({"positions", DType::kInt32, {length}});
  schema.push_back({"token_mask", DType::kBool, {length}});
  ISOFEED_RETURN_IF_ERROR(ValidateSchema(schema));
  return std::make_shared<PackLoader>(std::move(schema), input, std::move(rule),
                                      length, std::move(padding));
}

LoaderPtr MakeUnbatchLoader(const LoaderPtr& input, PartsRule rule) {
  Schema schema = input->schema();
  for (const size_t feature : rule.features)
    schema[feature].shape.erase(schema[feature].shape.begin());
  return std::make_shared<UnbatchLoader>(std::move(schema), input,
                                         std::move(rule));
}

}  // namespace isofeed::internal
