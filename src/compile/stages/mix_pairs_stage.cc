#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/compile/checks.h"
#include "src/compile/stage_table.h"
#include "src/load/transform.h"
#include "src/rng/hash.h"
#include "src/transforms/convert_row.h"

namespace isofeed::internal {

namespace {

class OneHotTransform final : public Transform {
 public:
  OneHotTransform(DType dtype, uint64_t classes)
      : dtype_(dtype), classes_(classes) {}

  void Apply(LoadContext& /*context*/, absl::Span<const RowRef> rows,
             Columns in, RowSink& out) const override {
    for (size_t row = 0; row < rows.size(); ++row) {
      if (out.failed(row)) continue;
      const double label = ToDouble(dtype_, in[0][row].data);
      if (label < 0 || label >= static_cast<double>(classes_)) {
        out.Fail(row,
                 Damaged("mix_pairs: the label is ", label, ", but there are ",
                         classes_,
                         " classes; raise `classes`, or filter such rows out"));
        continue;
      }
      auto* const values = reinterpret_cast<float*>(
          out.Allocate(row, 0, classes_ * sizeof(float)));
      std::fill_n(values, classes_, 0);
      values[static_cast<size_t>(label)] = 1;
    }
  }

 private:
  DType dtype_;
  uint64_t classes_;
};

absl::StatusOr<MixedFeature> MixedFeatureOf(const Schema& schema, size_t index,
                                            bool is_label, bool cuts) {
  const Feature& feature = schema[index];
  const bool is_short_float =
      IsFloat(feature.dtype) && feature.dtype != DType::kFloat64;
  if (feature.is_variable() ||
      !(is_short_float || (feature.dtype == DType::kUint8 && !is_label)))
    return Invalid(
        "\"", ToString({feature}),
        "\" cannot be mixed; give it a fixed size, and cast it to float32");
  const auto count =
      static_cast<uint32_t>(UnitBytes(feature) / SizeOf(feature.dtype));
  if (!cuts)
    return MixedFeature{index, feature.dtype, 1, 1, count, 1, is_label};
  const size_t rank = feature.shape.size();
  if (rank < 2 || rank > 3 || count == 0)
    return Invalid(
        "\"", ToString({feature}),
        "\" is not an image, so CutMix cannot cut it; leave out cutmix_alpha");
  const auto extent = [&](size_t axis) {
    return axis < rank ? static_cast<uint32_t>(feature.shape[axis]) : 1;
  };
  constexpr uint32_t kMostChannels = 4;
  if (rank == 3 && extent(0) < extent(2) && extent(2) > kMostChannels &&
      extent(0) <= extent(1))
    return MixedFeature{index, feature.dtype, extent(0), extent(1), extent(2),
                        1,     false};
  return MixedFeature{index,     feature.dtype, 1,    extent(0),
                      extent(1), extent(2),     false};
}

// Turns a class number into a float for each class.
absl::Status MakeLabelSoft(size_t index, uint64_t classes, Chain& chain) {
  const Feature label = chain.schema()[index];
  if (IsFloat(label.dtype) && !label.shape.empty()) {
    if (classes == 0 || classes == UnitBytes(label) / SizeOf(label.dtype))
      return absl::OkStatus();
    return Invalid("classes is ", classes, ", but the label is \"",
                   ToString({label}), "\"; leave classes out");
  }
  if (IsFloat(label.dtype) && classes == 0) return absl::OkStatus();
  if (!IsInteger(label.dtype) || label.is_variable() ||
      UnitBytes(label) != SizeOf(label.dtype))
    return Invalid(
        "\"", ToString({label}),
        "\" is not a label; give one integer, or floats that are soft already");
  ISOFEED_RETURN_IF_ERROR(CheckBetween("classes", classes, 1, 1 << 24));
  // The image's conversion stays deferred, so that it can still run on a GPU.
  std::vector<Conversion> others = chain.deferred;
  std::erase_if(others,
                [&](const Conversion& one) { return one.feature == index; });
  std::erase_if(chain.deferred,
                [&](const Conversion& one) { return one.feature != index; });
  ISOFEED_RETURN_IF_ERROR(chain.Settle());
  chain.deferred = std::move(others);
  ISOFEED_ASSIGN_OR_RETURN(
      chain.branch.loader,
      MakeTransformLoader(
          chain.branch.loader, {index},
          {{label.name, DType::kFloat32, {static_cast<int64_t>(classes)}}},
          std::make_unique<OneHotTransform>(label.dtype, classes)));
  return absl::OkStatus();
}

}  // namespace

absl::Status CompileMixPairs(const proto::Stage& stage, Compiler& compiler,
                             Chain& chain) {
  const proto::MixPairs& spec = stage.mix_pairs();
  PairMixing mixing = {
      .features = {},
      .stage_id = DeriveKey(HashName("mix_pairs"), 0, 0),
      .mixup_alpha = spec.mixup_alpha(),
      .cutmix_alpha = spec.cutmix_alpha(),
      .probability = spec.has_probability() ? spec.probability() : 1};
  const auto is_alpha = [](double alpha) {
    return alpha == 0 || (alpha >= 1e-3 && alpha <= 1e3);
  };
  if (!is_alpha(mixing.mixup_alpha) || !is_alpha(mixing.cutmix_alpha) ||
      mixing.mixup_alpha + mixing.cutmix_alpha == 0)
    return Invalid(
        "mixup_alpha is ", mixing.mixup_alpha, " and cutmix_alpha is ",
        mixing.cutmix_alpha,
        "; give one or both a value from 0.001 to 1000, such as 0.2 and 1");
  if (!(mixing.probability >= 0 && mixing.probability <= 1))
    return Invalid("probability is ", mixing.probability, "; use 0 to 1");

  ISOFEED_ASSIGN_OR_RETURN(const size_t image,
                           FindFeature(chain.schema(), spec.feature()));
  ISOFEED_ASSIGN_OR_RETURN(
      mixing.features.emplace_back(),
      MixedFeatureOf(chain.schema(), image, /*is_label=*/false,
                     mixing.cutmix_alpha != 0));
  if (spec.label().empty() && spec.classes() != 0)
    return Invalid("it has classes, but no label; name the label's feature");
  if (!spec.label().empty()) {
    ISOFEED_ASSIGN_OR_RETURN(const size_t label,
                             FindFeature(chain.schema(), spec.label()));
    if (label == image)
      return Invalid("\"", spec.label(),
                     "\" is both the feature and the label; name two features");
    ISOFEED_RETURN_IF_ERROR(MakeLabelSoft(label, spec.classes(), chain));
    ISOFEED_ASSIGN_OR_RETURN(mixing.features.emplace_back(),
                             MixedFeatureOf(chain.schema(), label,
                                            /*is_label=*/true, /*cuts=*/false));
  }
  compiler.pipeline().pair_mixing = std::move(mixing);
  compiler.pipeline().order.pairs_rows = true;
  return absl::OkStatus();
}

}  // namespace isofeed::internal

namespace isofeed {

Dataset Dataset::MixPairs(const std::string& feature,
                          const MixPairsOptions& options) const {
  proto::Stage stage;
  proto::MixPairs& spec = *stage.mutable_mix_pairs();
  spec.set_feature(feature);
  spec.set_label(options.label);
  spec.set_classes(options.classes);
  spec.set_mixup_alpha(options.mixup_alpha);
  spec.set_cutmix_alpha(options.cutmix_alpha);
  if (options.probability != 1) spec.set_probability(options.probability);
  return internal::DatasetAccess::Append(*this, std::move(stage));
}

}  // namespace isofeed
