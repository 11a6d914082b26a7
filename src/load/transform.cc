#include "src/load/transform.h"

#include <algorithm>
#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/load/byte_cells.h"

namespace isofeed::internal {

namespace {

class TransformLoader final : public Loader {
 public:
  TransformLoader(Schema schema, LoaderPtr input, std::vector<size_t> inputs,
                  Schema outputs, std::vector<size_t> places,
                  std::unique_ptr<const Transform> transform)
      : Loader(std::move(schema)),
        input_(std::move(input)),
        inputs_(std::move(inputs)),
        outputs_(std::move(outputs)),
        places_(std::move(places)),
        transform_(std::move(transform)) {}

  void Load(LoadContext& context, absl::Span<const RowRef> rows,
            Columns columns) const override {
    Arena& arena = context.arena();
    const auto loaded = arena.Array<Cell*>(input_->schema().size());
    std::copy_n(columns.begin(), loaded.size(), loaded.begin());
    const auto out = arena.Array<Cell*>(places_.size());
    for (size_t i = 0; i < places_.size(); ++i) {
      out[i] = columns[places_[i]];
      if (places_[i] < loaded.size()) loaded[places_[i]] = nullptr;
    }
    if (!AnyWanted(out)) return input_->Load(context, rows, loaded);
    if (context.lengths_only() && LoadLengths(context, rows, loaded, out))
      return;
    if (transform_->WorksFromHeads(context, out) &&
        loaded[inputs_[0]] == nullptr)
      return LoadFromHeads(context, rows, loaded, out);
    LoadAndApply(context, rows, loaded, out);
  }

  std::optional<Origin> OriginOf(size_t feature, uint32_t leaf) const override {
    const auto place = std::find(places_.begin(), places_.end(), feature);
    if (place == places_.end()) return input_->OriginOf(feature, leaf);
    const auto source = transform_->LengthSource(place - places_.begin());
    if (!source.has_value()) return std::nullopt;
    return input_->OriginOf(inputs_[*source], leaf);
  }

  bool BorrowsAll(size_t feature) const override {
    return std::count(places_.begin(), places_.end(), feature) == 0 &&
           input_->BorrowsAll(feature);
  }

  std::vector<const DeviceStage*> DeviceStagesOf(
      size_t feature) const override {
    if (const auto place = std::ranges::find(places_, feature);
        place != places_.end()) {
      if (const DeviceStage* stage =
              transform_->DeviceStageOf(place - places_.begin()))
        return {stage};
      return {};
    }
    if (std::count(inputs_.begin(), inputs_.end(), feature) > 0) return {};
    return input_->DeviceStagesOf(feature);
  }

 private:
  void LoadInput(LoadContext& context, absl::Span<const RowRef> rows,
                 Columns loaded) const {
    const bool lengths_only = context.set_lengths_only(false);
    input_->Load(context, rows, loaded);
    context.set_lengths_only(lengths_only);
  }

  void LoadAndApply(LoadContext& context, absl::Span<const RowRef> rows,
                    absl::Span<Cell*> loaded, Columns out) const {
    for (const size_t input : inputs_) {
      if (loaded[input] == nullptr) {
        loaded[input] = context.NewColumn(rows.size());
      } else if (!rows.empty() && loaded[input]->size == kOnlyHeadWanted) {
        // A later stage needs only the heads, but this one reads all.
        std::fill_n(loaded[input], rows.size(),
                    Cell{nullptr, Cell::kUnwritten});
      }
    }
    LoadInput(context, rows, loaded);
    if (rows.empty()) return;

    const auto in = context.arena().Array<Cell*>(inputs_.size());
    for (size_t i = 0; i < inputs_.size(); ++i) in[i] = loaded[inputs_[i]];
    RowSink sink(context, outputs_, rows, out);
    sink.WantAll();
    transform_->Apply(context, rows, in, sink);
  }

  void LoadFromHeads(LoadContext& context, absl::Span<const RowRef> rows,
                     absl::Span<Cell*> loaded, Columns out) const {
    Cell* const heads = loaded[inputs_[0]] = context.NewColumn(rows.size());
    std::fill_n(heads, rows.size(), Cell{nullptr, kOnlyHeadWanted});
    LoadInput(context, rows, loaded);

    RowSink sink(context, outputs_, rows, out);
    const auto own_out = context.arena().Array<Cell*>(out.size());
    for (size_t row = 0; row < rows.size(); ++row) {
      const size_t size = heads[row].size;
      // A user's code may have left the cell unwritten.
      if (sink.failed(row) ||
          (size != kOnlyHeadWanted &&
           transform_->ApplyToHead(
               TextOf({heads[row].data, std::min(size, kCellHeadBytes)}), size,
               row, sink)))
        continue;
      std::fill(loaded.begin(), loaded.end(), nullptr);
      for (size_t i = 0; i < out.size(); ++i)
        own_out[i] = out[i] == nullptr ? nullptr : out[i] + row;
      LoadAndApply(context, rows.subspan(row, 1), loaded, own_out);
    }
  }

  // Sizes the wanted outputs by their inputs, without running the transform. It
  // returns false, and does nothing, unless each of them keeps a length.
  bool LoadLengths(LoadContext& context, absl::Span<const RowRef> rows,
                   absl::Span<Cell*> loaded, Columns out) const {
    for (size_t i = 0; i < out.size(); ++i) {
      if (out[i] != nullptr &&
          !(outputs_[i].is_variable() && transform_->LengthSource(i)))
        return false;
    }
    for (size_t i = 0; i < out.size(); ++i) {
      if (out[i] == nullptr) continue;
      Cell*& column = loaded[inputs_[*transform_->LengthSource(i)]];
      if (column == nullptr) column = context.NewColumn(rows.size());
    }
    input_->Load(context, rows, loaded);
    for (size_t i = 0; i < out.size(); ++i) {
      if (out[i] == nullptr) continue;
      const size_t input = inputs_[*transform_->LengthSource(i)];
      const size_t unit = UnitBytes(input_->schema()[input]);
      for (size_t row = 0; row < rows.size(); ++row)
        out[i][row] = {nullptr,
                       loaded[input][row].size / unit * UnitBytes(outputs_[i])};
    }
    return true;
  }

  LoaderPtr input_;
  std::vector<size_t> inputs_;
  Schema outputs_;
  // Where each output stands in the schema.
  std::vector<size_t> places_;
  std::unique_ptr<const Transform> transform_;
};

}  // namespace

absl::StatusOr<LoaderPtr> MakeTransformLoader(
    LoaderPtr input, std::vector<size_t> inputs, Schema outputs,
    std::unique_ptr<const Transform> transform) {
  ISOFEED_RETURN_IF_ERROR(ValidateSchema(outputs));
  Schema schema = input->schema();
  std::vector<size_t> places;
  for (const Feature& output : outputs) {
    places.push_back(FindFeature(schema, output.name).value_or(schema.size()));
    if (places.back() == schema.size()) schema.emplace_back();
    schema[places.back()] = output;
  }
  return std::make_shared<TransformLoader>(
      std::move(schema), std::move(input), std::move(inputs),
      std::move(outputs), std::move(places), std::move(transform));
}

}  // namespace isofeed::internal
