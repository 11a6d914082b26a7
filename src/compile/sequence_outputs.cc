#include "src/compile/sequence_outputs.h"

#include <algorithm>
#include <utility>

#include "src/base/features.h"
#include "src/compile/checks.h"
#include "src/compile/limits.h"
#include "src/transforms/cut.h"
#include "src/transforms/pad.h"
#include "src/transforms/token_windows.h"

namespace isofeed::internal {

absl::StatusOr<LabelRule> LabelRuleOf(const proto::Labels& spec,
                                      const Schema& features) {
  const absl::StatusOr<size_t> index = FindFeature(features, spec.feature());
  ISOFEED_RETURN_IF_ERROR(At(index.status(), "labels"));
  const Feature& tokens = features[*index];
  if (!IsInteger(tokens.dtype) || tokens.shape.size() != 1)
    return Invalid("labels: \"", ToString({tokens}),
                   "\" is not a list of integers; name the tokens as its "
                   "`feature`, or cast them first");
  if (FindFeature(features, kLabels).ok())
    return Invalid(
        "labels: it adds the feature \"labels\", which exists; rename that "
        "one, "
        "or leave it out of `features`");
  const auto dtype = spec.dtype() == proto::DTYPE_UNSPECIFIED
                         ? DType::kInt64
                         : static_cast<DType>(spec.dtype());
  if (dtype != DType::kInt32 && dtype != DType::kInt64)
    return Invalid("labels: dtype is ",
                   IsValid(dtype) ? ToString(dtype) : "unknown",
                   "; use INT32 or INT64");
  return LabelRule{
      *index, tokens.dtype, dtype,
      spec.has_ignore_value() ? spec.ignore_value() : kDefaultIgnoreValue};
}

absl::Status AskForCuSeqlens(uint32_t length, CompiledPipeline& pipeline) {
  if (pipeline.segments && pipeline.segments->row_length != length)
    return Invalid("cu_seqlens is set for rows of ",
                   pipeline.segments->row_length, " and of ", length,
                   "; a batch has only one, so set it for one length");
  pipeline.segments = {.row_length = length};
  return absl::OkStatus();
}

absl::Status FindSegmentLengths(CompiledPipeline& pipeline) {
  if (!pipeline.segments) return absl::OkStatus();
  const Schema& schema = pipeline.loader->schema();
  const Feature wanted = {kSegmentLengths, DType::kInt32, {kVariable}};
  const size_t feature = std::ranges::find(schema, wanted) - schema.begin();
  if (feature == schema.size())
    return Invalid("cu_seqlens is made from the feature \"", ToString({wanted}),
                   "\", but the batches have only {", ToString(schema),
                   "}; keep that feature as it is, or leave out cu_seqlens");
  if (std::ranges::count(pipeline.padded_features, feature) > 0)
    return Invalid("cu_seqlens is made from the feature \"", kSegmentLengths,
                   "\", which may not be padded; use a plain batch stage");
  pipeline.segments->feature = feature;
  return absl::OkStatus();
}

absl::Status CutForContextParallel(const proto::ContextParallel& spec,
                                   uint32_t length, Chain& chain) {
  ISOFEED_RETURN_IF_ERROR(
      At(CheckBetween("parts", spec.parts(), 1, length), "context_parallel"));
  const uint64_t chunks = uint64_t{spec.parts()} * (spec.zigzag() ? 2 : 1);
  if (length % chunks != 0)
    return Invalid("context_parallel: a length of ", length,
                   " cannot be cut into ", chunks,
                   " equal chunks; use a multiple of that, such as ",
                   DivideRoundingUp(length, chunks) * chunks);
  const Schema schema = chain.schema();
  for (size_t feature = 0; feature < schema.size(); ++feature) {
    if (schema[feature].shape.empty() || schema[feature].is_variable())
      continue;
    ISOFEED_ASSIGN_OR_RETURN(chain.branch.loader,
                             MakeCutLoader(chain.branch.loader, feature,
                                           {spec.parts(), spec.zigzag()}));
  }
  return absl::OkStatus();
}

absl::Status CompileWindowOutputs(const proto::Tokens& spec, Compiler& compiler,
                                  Chain& chain) {
  WindowRule rule = {.length = static_cast<uint32_t>(spec.length()),
                     .has_segments = spec.has_end_of_document() ||
                                     spec.cu_seqlens() ||
                                     spec.has_context_parallel(),
                     .has_segment_lengths = spec.cu_seqlens()};
  if (!rule.has_segments && !spec.has_labels() && !spec.source_ids())
    return absl::OkStatus();
  ISOFEED_RETURN_IF_ERROR(
      CheckBetween("length", spec.length(), 1, kMaxRowLength));
  const Schema windows = chain.schema();
  if (spec.has_labels()) {
    ISOFEED_ASSIGN_OR_RETURN(rule.labels, LabelRuleOf(spec.labels(), windows));
  }
  if (spec.has_end_of_document()) {
    const int64_t token = spec.end_of_document();
    if (!PaddingBytes(windows[0], static_cast<double>(token)).ok())
      return Invalid("end_of_document is ", token, ", which no ",
                     ToString(windows[0].dtype),
                     " token can be; give the number that the files hold");
    rule.end_of_document.assign(reinterpret_cast<const char*>(&token),
                                SizeOf(windows[0].dtype));
  }
  if (spec.source_ids()) {
    rule.source = compiler.pipeline().leaf_sources[chain.branch.first_leaf];
    chain.pad_values[kSourceId] = kNoSource;
  }
  ISOFEED_ASSIGN_OR_RETURN(
      chain.branch.loader,
      MakeWindowLoader(chain.branch.loader, std::move(rule)));
  return FinishSequenceOutputs(spec, compiler, chain);
}

}  // namespace isofeed::internal
