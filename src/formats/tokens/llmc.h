#ifndef ISOFEED_SRC_FORMATS_TOKENS_LLMC_H_
#define ISOFEED_SRC_FORMATS_TOKENS_LLMC_H_

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/schema.h"
#include "src/store/file.h"

namespace isofeed::internal {

// An llm.c record file is a header and then its tokens.
inline constexpr uint64_t kLlmcHeaderBytes = 1024;

bool LooksLikeLlmc(std::string_view head);

// Bare tokens can start with the mark by chance, but hardly with the zeros that
// fill the rest of the header too.
bool IsSurelyLlmc(std::string_view head);

// Checks the header against the file's size. Requires LooksLikeLlmc.
absl::StatusOr<DType> LlmcTokenType(const File& file);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TOKENS_LLMC_H_
