#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "src/base/status.h"
#include "src/compile/checks.h"
#include "src/compile/stage_table.h"
#include "src/transforms/map.h"

namespace isofeed::internal {
namespace {

Dataset AppendMap(const Dataset& dataset, const std::string& name,
                  const MapOptions& options, MapCode function) {
  proto::Stage stage;
  proto::Map& spec = *stage.mutable_map();
  spec.set_name(name);
  spec.mutable_inputs()->Assign(options.inputs.begin(), options.inputs.end());
  for (const Feature& feature : options.outputs) {
    proto::Feature& output = *spec.add_outputs();
    output.set_name(feature.name);
    output.set_dtype(static_cast<proto::DType>(feature.dtype));
    output.mutable_shape()->Assign(feature.shape.begin(), feature.shape.end());
  }
  spec.set_version(options.version);
  spec.set_keeps_lengths(options.keeps_lengths);
  BoundCode code;
  code.maps[name] = std::move(function);
  return DatasetAccess::Append(dataset, std::move(stage), code);
}

// A map that is not bound still compiles, because the order may not need it.
MapCode CodeOfMap(const std::string& name, Compiler& compiler) {
  if (const auto bound = compiler.code().maps.find(name);
      bound != compiler.code().maps.end()) {
    const MapCode& code = bound->second;
    if (code.one != nullptr ? *code.one != nullptr : *code.many != nullptr)
      return code;
  }
  const absl::Status unbound =
      Invalid(NotBound("function", name).message(), kOrReadOnlyTheOrder);
  compiler.pipeline().loadable.Update(unbound);
  return {std::make_shared<const MapFunction>(
      [unbound](const Row&, RowWriter&, Rng&) {
        return absl::Status(unbound);
      })};
}

}  // namespace

absl::Status CompileMap(const proto::Stage& stage, Compiler& compiler,
                        Chain& chain) {
  const proto::Map& spec = stage.map();
  if (spec.name().empty())
    return Invalid("it has no name; give one, which keys its random draws");
  ISOFEED_RETURN_IF_ERROR(chain.Settle());
  compiler.pipeline().has_maps = true;
  MapOptions options = {.inputs = {spec.inputs().begin(), spec.inputs().end()},
                        .keeps_lengths = spec.keeps_lengths()};
  for (const proto::Feature& output : spec.outputs()) {
    chain.pad_values.erase(output.name());
    options.outputs.push_back({output.name(),
                               static_cast<DType>(output.dtype()),
                               {output.shape().begin(), output.shape().end()}});
  }
  // The rank keeps two uses of one function from drawing alike.
  const std::string key = "map " + spec.name();
  ISOFEED_ASSIGN_OR_RETURN(
      chain.branch.loader,
      MakeMapLoader(chain.branch.loader, spec.name(), options,
                    CodeOfMap(spec.name(), compiler),
                    DeriveKey(HashName(key), 0, compiler.NextRank(key))));
  return absl::OkStatus();
}

}  // namespace isofeed::internal

namespace isofeed {

Dataset Dataset::Map(const std::string& name, const MapOptions& options,
                     MapFunction function) const {
  return internal::AppendMap(
      *this, name, options,
      {.one = std::make_shared<const MapFunction>(std::move(function))});
}

Dataset Dataset::MapMany(const std::string& name, const MapOptions& options,
                         MapManyFunction function) const {
  return internal::AppendMap(
      *this, name, options,
      {.many = std::make_shared<const MapManyFunction>(std::move(function))});
}

Dataset Dataset::FlatMap(const std::string& name, const MapOptions& options,
                         MapFunction function) const {
  std::vector<std::string> outputs;
  outputs.reserve(options.outputs.size());
  for (const Feature& output : options.outputs) outputs.push_back(output.name);
  return Map(name, options, std::move(function)).Unbatch(outputs);
}

}  // namespace isofeed
