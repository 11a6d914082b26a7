#include <algorithm>
#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/compile/checks.h"
#include "src/compile/compiler.h"
#include "src/image/image_stage.h"
#include "src/transforms/map.h"

namespace isofeed::internal {

namespace {

absl::Status Defer(absl::StatusOr<Conversion> conversion, Chain& chain) {
  ISOFEED_RETURN_IF_ERROR(conversion.status());
  if (conversion->mean.empty() && conversion->from == conversion->output.dtype)
    return absl::OkStatus();
  const auto earlier =
      std::find_if(chain.deferred.begin(), chain.deferred.end(),
                   [&](const Conversion& other) {
                     return other.feature == conversion->feature;
                   });
  if (earlier != chain.deferred.end()) {
    if (std::optional<Conversion> fused = earlier->FusedWith(*conversion)) {
      *earlier = *std::move(fused);
      return absl::OkStatus();
    }
    ISOFEED_RETURN_IF_ERROR(chain.Settle());
  }
  if (conversion->output.is_variable()) {
    ISOFEED_ASSIGN_OR_RETURN(
        chain.branch.loader,
        MakeConvertLoader(chain.branch.loader, *conversion));
  } else {
    chain.deferred.push_back(*std::move(conversion));
  }
  return absl::OkStatus();
}

NormalizeOptions NormalizeOptionsOf(const proto::Normalize& spec) {
  return {.scale = spec.has_scale() ? spec.scale() : 1,
          .mean = {spec.mean().begin(), spec.mean().end()},
          .stddev = {spec.stddev().begin(), spec.stddev().end()},
          .dtype = spec.dtype() == proto::DTYPE_UNSPECIFIED
                       ? DType::kFloat32
                       : static_cast<DType>(spec.dtype()),
          .channels_first = spec.channels_first()};
}

absl::StatusOr<LoaderPtr> CompileMap(const proto::Map& spec, Compiler& compiler,
                                     const Chain& chain) {
  if (spec.name().empty())
    return Invalid("it has no name; give one, which keys its random draws");
  const auto bound = compiler.code().maps.find(spec.name());
  compiler.pipeline().has_maps = true;
  std::shared_ptr<const MapFunction> function;
  if (bound != compiler.code().maps.end() && *bound->second) {
    function = bound->second;
  } else {
    const absl::Status unbound =
        Invalid(NotBound("function", spec.name()).message(),
                ", or read only the order");
    compiler.pipeline().loadable.Update(unbound);
    function = std::make_shared<const MapFunction>(
        [unbound](const Row&, RowWriter&, Rng&) {
          return absl::Status(unbound);
        });
  }
  MapOptions options = {.inputs = {spec.inputs().begin(), spec.inputs().end()}};
  for (const proto::Feature& output : spec.outputs()) {
    options.outputs.push_back({output.name(),
                               static_cast<DType>(output.dtype()),
                               {output.shape().begin(), output.shape().end()}});
  }
  // The rank keeps two uses of one function from drawing alike.
  const std::string key = "map " + spec.name();
  return MakeMapLoader(chain.branch.loader, spec.name(), options, function,
                       DeriveKey(HashName(key), 0, compiler.NextRank(key)));
}

absl::StatusOr<LoaderPtr> CompileImage(const proto::Image& spec,
                                       Compiler& compiler, const Chain& chain) {
  compiler.pipeline().decodes_images = true;
  return MakeImageLoader(chain.branch.loader, spec,
                         compiler.StageId("image", chain));
}

}  // namespace

absl::Status CompileRowStage(const proto::Stage& stage, Compiler& compiler,
                             Chain& chain) {
  if (stage.has_select()) return CompileSelect(stage.select(), chain);
  if (stage.has_rename()) return CompileRename(stage.rename(), chain);
  if (stage.has_cache()) return CompileCache(stage.cache(), compiler, chain);
  if (stage.has_cast())
    return Defer(Conversion::Cast(chain.schema(), stage.cast().feature(),
                                  static_cast<DType>(stage.cast().dtype())),
                 chain);
  if (stage.has_normalize())
    return Defer(
        Conversion::Normalize(chain.schema(), stage.normalize().feature(),
                              NormalizeOptionsOf(stage.normalize())),
        chain);
  ISOFEED_RETURN_IF_ERROR(chain.Settle());
  ISOFEED_ASSIGN_OR_RETURN(chain.branch.loader,
                           stage.has_map()
                               ? CompileMap(stage.map(), compiler, chain)
                               : CompileImage(stage.image(), compiler, chain));
  return absl::OkStatus();
}

}  // namespace isofeed::internal
