// The options that `pack` and `tokens` share: labels, cu_seqlens, source ids
// and the cut for context parallelism.

#ifndef ISOFEED_SRC_COMPILE_SEQUENCE_OUTPUTS_H_
#define ISOFEED_SRC_COMPILE_SEQUENCE_OUTPUTS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/stage_options.h"
#include "isofeed/proto/pipeline.pb.h"
#include "src/base/status.h"
#include "src/compile/compiler.h"
#include "src/load/token_runs.h"

namespace isofeed::internal {

// Copies a builder's options into its stage.
template <typename Options, typename Spec>
void DescribeSequenceOutputs(const Options& options, Spec& spec) {
  if (options.labels) {
    proto::Labels& labels = *spec.mutable_labels();
    labels.set_feature(options.labels->feature);
    if (options.labels->ignore_value != kDefaultIgnoreValue)
      labels.set_ignore_value(options.labels->ignore_value);
    if (options.labels->dtype != DType::kInt64)
      labels.set_dtype(static_cast<proto::DType>(options.labels->dtype));
  }
  spec.set_cu_seqlens(options.cu_seqlens);
  spec.set_source_ids(options.source_ids);
  if (options.context_parallel) {
    spec.mutable_context_parallel()->set_parts(options.context_parallel->parts);
    spec.mutable_context_parallel()->set_zigzag(
        options.context_parallel->zigzag);
  }
}

// `features` are those that the stage works on.
absl::StatusOr<LabelRule> LabelRuleOf(const proto::Labels& spec,
                                      const Schema& features);

// Gives batches their cu_seqlens, for rows of this length.
absl::Status AskForCuSeqlens(uint32_t length, CompiledPipeline& pipeline);
// Checks, once the loader is whole, that the batches still have what it needs.
absl::Status FindSegmentLengths(CompiledPipeline& pipeline);

// Cuts each of the chain's features that has a value for each token.
absl::Status CutForContextParallel(const proto::ContextParallel& spec,
                                   uint32_t length, Chain& chain);

// Adds what a `tokens` stage asks for to its windows.
absl::Status CompileWindowOutputs(const proto::Tokens& spec, Compiler& compiler,
                                  Chain& chain);

// What is left to do for either stage once the chain has its loader.
template <typename Spec>
absl::Status FinishSequenceOutputs(const Spec& spec, Compiler& compiler,
                                   Chain& chain) {
  if (spec.has_labels())
    chain.pad_values[kLabels] = spec.labels().has_ignore_value()
                                    ? spec.labels().ignore_value()
                                    : kDefaultIgnoreValue;
  if (spec.cu_seqlens())
    ISOFEED_RETURN_IF_ERROR(
        AskForCuSeqlens(spec.length(), compiler.pipeline()));
  return spec.has_context_parallel()
             ? CutForContextParallel(spec.context_parallel(), spec.length(),
                                     chain)
             : absl::OkStatus();
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_SEQUENCE_OUTPUTS_H_
