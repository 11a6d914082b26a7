#ifndef ISOFEED_SRC_FORMATS_TOKENS_TOKENS_H_
#define ISOFEED_SRC_FORMATS_TOKENS_TOKENS_H_

#include "src/formats/format.h"

namespace isofeed::internal {

// Windows over raw, llm.c or .npy files, or over the .bin of a Megatron .idx.
// It is what the `tokens` source reads, and so is not in the table of formats.
// Requires a length and a stride above 0.
// `only_text` says that all the source's files are named as text, so that none
// of them is a side file of the others.
Format TokenWindowsFormat(const TokensOptions& options, bool only_text = false);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TOKENS_TOKENS_H_
