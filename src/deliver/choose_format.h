#ifndef ISOFEED_SRC_DELIVER_CHOOSE_FORMAT_H_
#define ISOFEED_SRC_DELIVER_CHOOSE_FORMAT_H_

#include "isofeed/pipeline/iterator.h"
#include "src/compile/compiled_pipeline.h"
#include "src/deliver/format.h"

namespace isofeed::internal {

// How the pipeline's batches are laid out. Without `load_payloads`, they have
// no features. If `gpu` is set, the last conversions are left to the GPU.
BatchFormat FormatOf(const CompiledPipeline& pipeline, bool load_payloads,
                     Checksums checksums, bool gpu);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_CHOOSE_FORMAT_H_
