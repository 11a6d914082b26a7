// The row stages that compute nothing.

#include <algorithm>
#include <numeric>
#include <utility>

#include "src/base/features.h"
#include "src/base/machine.h"
#include "src/base/status.h"
#include "src/compile/stage_table.h"
#include "src/compile/tables.h"

namespace isofeed::internal {

namespace {

// Conversions that are held back, and pad values, follow their features.
absl::Status KeepFeatures(const std::vector<size_t>& features,
                          const Schema& schema, Chain& chain) {
  ISOFEED_RETURN_IF_ERROR(ValidateSchema(schema));
  std::vector<Conversion> deferred;
  for (Conversion& conversion : chain.deferred) {
    conversion.feature =
        std::find(features.begin(), features.end(), conversion.feature) -
        features.begin();
    if (conversion.feature == features.size()) continue;
    conversion.output.name = schema[conversion.feature].name;
    deferred.push_back(std::move(conversion));
  }
  chain.deferred = std::move(deferred);
  std::map<std::string, double> pad_values;
  for (size_t i = 0; i < features.size(); ++i) {
    if (auto pad = chain.pad_values.extract(
            chain.branch.loader->schema()[features[i]].name))
      pad_values[schema[i].name] = pad.mapped();
  }
  chain.pad_values = std::move(pad_values);
  chain.branch.loader = MakeSelectLoader(chain.branch.loader, features, schema);
  return absl::OkStatus();
}

}  // namespace

absl::Status CompileSelect(const proto::Stage& stage, Compiler& /*compiler*/,
                           Chain& chain) {
  const proto::Select& spec = stage.select();
  if (spec.features().empty())
    return Invalid("it lists no features; name those to keep");
  const Schema& schema = chain.branch.loader->schema();
  ISOFEED_ASSIGN_OR_RETURN(
      const std::vector<size_t> features,
      FindFeatures(schema, {spec.features().begin(), spec.features().end()}));
  return KeepFeatures(features, Subschema(schema, features), chain);
}

absl::Status CompileRename(const proto::Stage& stage, Compiler& /*compiler*/,
                           Chain& chain) {
  const proto::Rename& spec = stage.rename();
  Schema schema = chain.branch.loader->schema();
  ISOFEED_ASSIGN_OR_RETURN(const size_t feature,
                           FindFeature(schema, spec.feature()));
  schema[feature].name = spec.name();
  std::vector<size_t> all(schema.size());
  std::iota(all.begin(), all.end(), 0);
  return KeepFeatures(all, schema, chain);
}

absl::Status CompileCache(const proto::Stage& stage, Compiler& compiler,
                          Chain& chain) {
  const proto::Cache& spec = stage.cache();
  ISOFEED_RETURN_IF_ERROR(CheckKeyedByRecord(chain));
  ISOFEED_ASSIGN_OR_RETURN(const std::vector<uint64_t> sizes,
                           LeafSizes(compiler, chain));

  chain.branch.loader = MakeCacheLoader(
      chain.branch, sizes,
      spec.max_bytes() != 0 ? spec.max_bytes() : AvailableMemory() / 4);
  return absl::OkStatus();
}

}  // namespace isofeed::internal

namespace isofeed {

using internal::DatasetAccess;

Dataset Dataset::Select(const std::vector<std::string>& features) const {
  proto::Stage stage;
  stage.mutable_select()->mutable_features()->Assign(features.begin(),
                                                     features.end());
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::Rename(const std::string& feature,
                        const std::string& name) const {
  proto::Stage stage;
  stage.mutable_rename()->set_feature(feature);
  stage.mutable_rename()->set_name(name);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::Cache(uint64_t max_bytes) const {
  proto::Stage stage;
  stage.mutable_cache()->set_max_bytes(max_bytes);
  return DatasetAccess::Append(*this, std::move(stage));
}

}  // namespace isofeed
