#ifndef ISOFEED_SRC_FORMATS_TOKENS_MEGATRON_HEADER_H_
#define ISOFEED_SRC_FORMATS_TOKENS_MEGATRON_HEADER_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/schema.h"
#include "src/store/file.h"

namespace isofeed::internal {

inline constexpr std::string_view kMegatronMagic("MMIDIDX\0\0", 9);

// Where the arrays of a Megatron .idx lie. They give each sequence's length in
// tokens and its offset in the .bin, and then each document's first sequence.
struct MegatronHeader {
  uint64_t offsets_at() const { return lengths_at + 4 * sequences; }
  uint64_t boundaries_at() const { return lengths_at + 12 * sequences; }

  DType dtype;
  uint64_t sequences;
  // 0 if the index lists no documents, so that each sequence counts as one.
  uint64_t boundaries;
  uint64_t lengths_at;
};

// Checks that a pair fits together, without reading all of the .idx.
absl::StatusOr<MegatronHeader> ReadMegatronHeader(const File& idx,
                                                  const File& bin);

// For NAME.idx, NAME.bin, and the other way round. Empty for any other name.
std::string MegatronPartnerOf(const std::string& name);

// The .bin that belongs to an .idx.
absl::StatusOr<FilePtr> OpenMegatronBin(const File& idx);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TOKENS_MEGATRON_HEADER_H_
