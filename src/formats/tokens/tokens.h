#ifndef ISOFEED_SRC_FORMATS_TOKENS_TOKENS_H_
#define ISOFEED_SRC_FORMATS_TOKENS_TOKENS_H_

#include "absl/status/statusor.h"
#include "isofeed/pipeline/files.h"
#include "src/formats/shard.h"

namespace isofeed::internal {

// Windows over a raw, llm.c or .npy file, or over the .bin of a Megatron .idx.
// Requires a length and a stride above 0.
absl::StatusOr<ShardPtr> OpenTokenWindows(const FilePtr& file,
                                          const TokensOptions& options);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TOKENS_TOKENS_H_
