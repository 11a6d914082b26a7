#ifndef ISOFEED_SRC_FORMATS_TOKENS_MEGATRON_H_
#define ISOFEED_SRC_FORMATS_TOKENS_MEGATRON_H_

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/schema.h"
#include "src/formats/shard.h"
#include "src/store/paths.h"

namespace isofeed::internal {

inline constexpr std::string_view kMegatronMagic("MMIDIDX\0\0", 9);

// If `bin` is the .bin of a Megatron pair, the pair's .idx.
std::optional<FoundPath> MegatronIndexOf(const FoundPath& bin);

// The .bin that belongs to an .idx.
absl::StatusOr<FilePtr> OpenMegatronBin(const File& idx);

// Checks that a pair fits together, without reading all of the .idx.
absl::StatusOr<DType> MegatronTokenType(const File& idx, const File& bin);

// Each document is a record.
absl::StatusOr<ShardPtr> OpenMegatronDocuments(const FilePtr& idx,
                                               const FilePtr& bin,
                                               OpenContext& context);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TOKENS_MEGATRON_H_
