#include "src/transforms/map.h"

#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/load/transform.h"

namespace isofeed::internal {

namespace {

class MapTransform final : public Transform {
 public:
  MapTransform(std::string name, Schema inputs,
               std::shared_ptr<const MapFunction> function, uint64_t stage_id)
      : name_(std::move(name)),
        inputs_(std::move(inputs)),
        function_(std::move(function)),
        stage_id_(stage_id) {}

  void Apply(LoadContext& context, absl::Span<const RowRef> rows, Columns in,
             RowSink& out) const override {
    const uint64_t key = context.RandomKey(stage_id_);
    for (size_t row = 0; row < rows.size(); ++row) {
      if (out.failed(row)) continue;
      Rng rng(key, context.Identity(rows[row]));
      RowWriter writer = out.Writer(row);
      absl::Status status = Guarded([&] {
        return (*function_)(RowSink::Reader(inputs_, in, row, context.arena()),
                            writer, rng);
      });
      if (rng.words_drawn() > 0) context.NoteRandom();
      if (status.ok()) status = out.CheckWritten(row);
      if (!status.ok()) out.Fail(row, At(status, "map \"", name_, "\""));
    }
  }

 private:
  std::string name_;
  Schema inputs_;
  std::shared_ptr<const MapFunction> function_;
  uint64_t stage_id_;
};

}  // namespace

absl::StatusOr<LoaderPtr> MakeMapLoader(
    LoaderPtr input, std::string name, const MapOptions& options,
    std::shared_ptr<const MapFunction> function, uint64_t stage_id) {
  if (options.outputs.empty())
    return Invalid("it has no outputs; declare the features that it writes");
  ISOFEED_ASSIGN_OR_RETURN(std::vector<size_t> inputs,
                           FindFeatures(input->schema(), options.inputs));
  auto transform = std::make_unique<MapTransform>(
      std::move(name), Subschema(input->schema(), inputs), std::move(function),
      stage_id);
  return MakeTransformLoader(std::move(input), std::move(inputs),
                             options.outputs, std::move(transform));
}

}  // namespace isofeed::internal
