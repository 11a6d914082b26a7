#include "src/transforms/map.h"

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "src/base/features.h"
#include "src/base/status.h"
#include "src/base/task_hints.h"
#include "src/load/transform.h"

namespace isofeed::internal {

namespace {

// For each output, the input whose length it keeps.
using LengthSources = std::vector<std::optional<size_t>>;

class MapTransform final : public Transform {
 public:
  MapTransform(std::string name, Schema inputs, LengthSources length_sources,
               MapCode code, uint64_t stage_id)
      : name_(std::move(name)),
        inputs_(std::move(inputs)),
        length_sources_(std::move(length_sources)),
        code_(std::move(code)),
        stage_id_(stage_id) {}

  void Apply(LoadContext& context, absl::Span<const RowRef> rows, Columns in,
             RowSink& out) const override {
    if (code_.many != nullptr) AskForManyRows();
    if (code_.many != nullptr && rows.size() > 1 &&
        ApplyToAll(context, rows, in, out))
      return;
    const uint64_t key = context.RandomKey(stage_id_);
    for (size_t row = 0; row < rows.size(); ++row) {
      if (out.failed(row)) continue;
      Rng rng(key, context.Identity(rows[row]));
      RowWriter writer = out.Writer(row);
      const absl::Status status = Guarded([&] {
        const Row reader = RowSink::Reader(inputs_, in, row, context.arena());
        return code_.many != nullptr
                   ? (*code_.many)({&reader, 1}, {&writer, 1}, {&rng, 1})
                   : (*code_.one)(reader, writer, rng);
      });
      if (rng.words_drawn() > 0) context.NoteRandom();
      Conclude(status, row, in, out);
    }
  }

  std::optional<size_t> LengthSource(size_t output) const override {
    return length_sources_[output];
  }

 private:
  // Returns false if the call fails. Which rows share a call depends on timing,
  // so the blame must then be found row by row.
  bool ApplyToAll(LoadContext& context, absl::Span<const RowRef> rows,
                  Columns in, RowSink& out) const {
    const uint64_t key = context.RandomKey(stage_id_);
    std::vector<Row> readers;
    std::vector<RowWriter> writers;
    std::vector<Rng> rngs;
    for (size_t row = 0; row < rows.size(); ++row) {
      if (out.failed(row)) continue;
      readers.push_back(RowSink::Reader(inputs_, in, row, context.arena()));
      writers.push_back(out.Writer(row));
      rngs.emplace_back(key, context.Identity(rows[row]));
    }
    if (readers.empty()) return true;
    if (!Guarded([&] {
           return (*code_.many)(readers, absl::MakeSpan(writers),
                                absl::MakeSpan(rngs));
         }).ok()) {
      out.Forget(0, rows.size());
      return false;
    }
    for (const Rng& rng : rngs) {
      if (rng.words_drawn() > 0) context.NoteRandom();
    }
    for (size_t row = 0; row < rows.size(); ++row) {
      if (!out.failed(row)) Conclude(absl::OkStatus(), row, in, out);
    }
    return true;
  }

  // Fails the row unless the function succeeded, and kept its promises.
  void Conclude(absl::Status status, size_t row, Columns in,
                RowSink& out) const {
    if (status.ok()) status = out.CheckWritten(row);
    for (size_t i = 0; status.ok() && i < length_sources_.size(); ++i) {
      if (!length_sources_[i].has_value()) continue;
      const Feature& input = inputs_[*length_sources_[i]];
      const size_t before =
          in[*length_sources_[i]][row].size / UnitBytes(input);
      const size_t after = out.SizeOfCell(row, i) / UnitBytes(out.schema()[i]);
      if (before != after)
        status = Invalid("it gave \"", out.schema()[i].name, "\" a length of ",
                         after, ", but \"", input.name, "\" has ", before,
                         "; keep the length, or leave out `keeps_lengths`");
    }
    if (!status.ok()) out.Fail(row, At(status, "map \"", name_, "\""));
  }

  std::string name_;
  Schema inputs_;
  LengthSources length_sources_;
  MapCode code_;
  uint64_t stage_id_;
};

absl::StatusOr<LengthSources> LengthSourcesOf(const Schema& inputs,
                                              const MapOptions& options) {
  LengthSources sources(options.outputs.size());
  for (size_t i = 0; options.keeps_lengths && i < sources.size(); ++i) {
    const Feature& output = options.outputs[i];
    if (!output.is_variable()) continue;
    for (size_t input = 0; input < inputs.size(); ++input) {
      if (inputs[input].is_variable() &&
          (!sources[i] || inputs[input].name == output.name))
        sources[i] = input;
    }
    if (!sources[i])
      return Invalid("it has `keeps_lengths`, but none of its inputs {",
                     ToString(inputs),
                     "} varies in length; add one that does, or leave it out");
  }
  return sources;
}

}  // namespace

absl::StatusOr<LoaderPtr> MakeMapLoader(LoaderPtr input, std::string name,
                                        const MapOptions& options, MapCode code,
                                        uint64_t stage_id) {
  if (options.outputs.empty())
    return Invalid("it has no outputs; declare the features that it writes");
  ISOFEED_ASSIGN_OR_RETURN(std::vector<size_t> inputs,
                           FindFeatures(input->schema(), options.inputs));
  Schema schema = Subschema(input->schema(), inputs);
  ISOFEED_ASSIGN_OR_RETURN(LengthSources length_sources,
                           LengthSourcesOf(schema, options));
  return MakeTransformLoader(
      std::move(input), std::move(inputs), options.outputs,
      std::make_unique<MapTransform>(std::move(name), std::move(schema),
                                     std::move(length_sources), std::move(code),
                                     stage_id));
}

}  // namespace isofeed::internal
