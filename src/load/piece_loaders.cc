#include "src/load/piece_loaders.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/load/prefetch.h"
#include "src/load/row_sink.h"

namespace isofeed::internal {

namespace {

// Bytes in one step along a feature's first extent.
size_t ElementBytes(Feature feature) {
  feature.shape[0] = 1;
  return UnitBytes(feature);
}

// The whole documents behind some rows, loaded and checked against the plan.
class Documents {
 public:
  Documents(const Loader& input, const PartsRule& rule,
            absl::Span<const size_t> element_bytes, LoadContext& context,
            absl::Span<const RowRef> rows) {
    size_t count = 0;
    for (const RowRef& row : rows) count += row.piece_count / rule.arity;
    const auto documents = context.arena().Array<RowRef>(count);
    Piece* whole = context.arena().Array<Piece>(count * rule.arity).data();
    count = 0;
    for (const RowRef& row : rows) {
      for (size_t i = 0; i + rule.arity <= row.piece_count; i += rule.arity) {
        std::copy_n(row.pieces + i, rule.arity, whole);
        whole->offset = whole->length = 0;
        documents[count++] = {whole, static_cast<uint32_t>(rule.arity), row.id};
        whole += rule.arity;
      }
    }
    columns_ = context.arena().Array<Cell*>(input.schema().size());
    for (Cell*& column : columns_) column = context.NewColumn(count);
    input.Load(context, documents, columns_);

    count_ = 0;
    for (const RowRef& row : rows) {
      for (size_t i = 0; i + rule.arity <= row.piece_count;
           i += rule.arity, ++count_) {
        const Piece& part = row.pieces[i];
        const uint64_t planned = (*rule.lengths)[part];
        for (size_t f = 0; f < rule.features.size() && !context.failed(row.id);
             ++f) {
          const size_t size = columns_[rule.features[f]][count_].size;
          if (size == planned * element_bytes[f] &&
              part.offset + part.length <= planned)
            continue;
          context.Fail(
              row.id, Damaged("record ", part.record, " has a length of ",
                              size / element_bytes[f], " in \"",
                              input.schema()[rule.features[f]].name, "\", but ",
                              planned,
                              " was planned; features that go together need "
                              "equal lengths that never change"));
        }
      }
    }
  }

  const Cell* column(size_t feature) const { return columns_[feature]; }
  size_t size() const { return count_; }

 private:
  absl::Span<Cell*> columns_;
  size_t count_;
};

class PartsLoader : public Loader {
 public:
  std::optional<Origin> OriginOf(size_t /*feature*/,
                                 uint32_t /*leaf*/) const final {
    return std::nullopt;
  }

 protected:
  PartsLoader(Schema schema, LoaderPtr input, PartsRule rule)
      : Loader(std::move(schema)),
        input_(std::move(input)),
        rule_(std::move(rule)) {
    for (const size_t feature : rule_.features)
      element_bytes_.push_back(ElementBytes(input_->schema()[feature]));
  }

  LoaderPtr input_;
  PartsRule rule_;
  std::vector<size_t> element_bytes_;
};

class PackLoader final : public PartsLoader {
 public:
  PackLoader(Schema schema, LoaderPtr input, PartsRule rule, uint32_t length,
             std::vector<std::string> padding)
      : PartsLoader(std::move(schema), std::move(input), std::move(rule)),
        length_(length),
        padding_(std::move(padding)) {}

  void Load(LoadContext& context, absl::Span<const RowRef> rows,
            Columns columns) const override {
    const Documents documents(*input_, rule_, element_bytes_, context, rows);
    RowSink sink(context, schema(), rows, columns);
    for (size_t row = 0, first = 0; row < rows.size();
         first += rows[row++].piece_count / rule_.arity) {
      if (sink.failed(row) || !WriteSegments(rows[row], row, sink)) continue;
      for (size_t f = 0; f < rule_.features.size(); ++f) {
        const size_t bytes = element_bytes_[f];
        const Cell* cells = documents.column(rule_.features[f]);
        std::byte* const begin = sink.Allocate(row, f, length_ * bytes);
        std::byte* next = begin;
        for (size_t i = 0; i < rows[row].piece_count / rule_.arity; ++i) {
          const Piece& part = rows[row].pieces[i * rule_.arity];
          PrefetchAhead(cells, first + i, documents.size(), 256);
          next = std::copy_n(cells[first + i].data + part.offset * bytes,
                             part.length * bytes, next);
        }
        FillWith(next, begin + length_ * bytes, padding_[f]);
      }
    }
  }

 private:
  bool WriteSegments(const RowRef& ref, size_t row, RowSink& sink) const {
    const size_t first = rule_.features.size();
    auto* ids = reinterpret_cast<int32_t*>(
        sink.Allocate(row, first, length_ * sizeof(int32_t)));
    auto* positions = reinterpret_cast<int32_t*>(
        sink.Allocate(row, first + 1, length_ * sizeof(int32_t)));
    std::byte* mask = sink.Allocate(row, first + 2, length_);
    uint32_t filled = 0;
    for (size_t i = 0; i < ref.piece_count / rule_.arity; ++i) {
      const uint32_t length = ref.pieces[i * rule_.arity].length;
      if (length > length_ - filled) {
        sink.Fail(row, Refused("its parts do not fit in a row; replay it with "
                               "the pipeline that recorded it"));
        return false;
      }
      std::fill_n(ids + filled, length, i + 1);
      std::iota(positions + filled, positions + filled + length, 0);
      filled += length;
    }
    std::fill(ids + filled, ids + length_, 0);
    std::fill(positions + filled, positions + length_, 0);
    std::memset(mask, 1, filled);
    std::memset(mask + filled, 0, length_ - filled);
    return true;
  }

  uint32_t length_;
  std::vector<std::string> padding_;
};

class UnbatchLoader final : public PartsLoader {
 public:
  UnbatchLoader(Schema schema, LoaderPtr input, PartsRule rule)
      : PartsLoader(std::move(schema), std::move(input), std::move(rule)) {}

  void Load(LoadContext& context, absl::Span<const RowRef> rows,
            Columns columns) const override {
    const Documents documents(*input_, rule_, element_bytes_, context, rows);
    for (size_t feature = 0; feature < columns.size(); ++feature)
      std::copy_n(documents.column(feature), documents.size(),
                  columns[feature]);
    for (size_t f = 0; f < rule_.features.size(); ++f) {
      for (size_t row = 0; row < rows.size(); ++row) {
        Cell& cell = columns[rule_.features[f]][row];
        if (!context.failed(rows[row].id))
          cell = {cell.data + rows[row].pieces->offset * element_bytes_[f],
                  element_bytes_[f]};
      }
    }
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

absl::StatusOr<LoaderPtr> MakePackLoader(LoaderPtr input, PartsRule rule,
                                         uint32_t length,
                                         std::vector<std::string> padding) {
  Schema schema = Subschema(input->schema(), rule.features);
  for (Feature& feature : schema) feature.shape[0] = length;
  schema.push_back({"segment_ids", DType::kInt32, {length}});
  schema.push_back({"positions", DType::kInt32, {length}});
  schema.push_back({"token_mask", DType::kBool, {length}});
  ISOFEED_RETURN_IF_ERROR(ValidateSchema(schema));
  return std::make_shared<PackLoader>(std::move(schema), std::move(input),
                                      std::move(rule), length,
                                      std::move(padding));
}

LoaderPtr MakeUnbatchLoader(LoaderPtr input, PartsRule rule) {
  Schema schema = input->schema();
  for (const size_t feature : rule.features)
    schema[feature].shape.erase(schema[feature].shape.begin());
  return std::make_shared<UnbatchLoader>(std::move(schema), std::move(input),
                                         std::move(rule));
}

}  // namespace isofeed::internal
