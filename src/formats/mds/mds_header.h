#ifndef ISOFEED_SRC_FORMATS_MDS_MDS_HEADER_H_
#define ISOFEED_SRC_FORMATS_MDS_MDS_HEADER_H_

// An MDS shard is the number of its samples, their offsets and that of its end
// (all of 32 bits), JSON that describes the columns, and then the samples. A
// sample is the sizes of the columns that vary, and then each column's bytes.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "src/store/file.h"
#include "src/store/words.h"

namespace isofeed::internal {

struct MdsHeader {
  struct Column {
    std::string name;
    std::string encoding;
    // Nothing if it varies.
    std::optional<uint32_t> size;
  };

  uint64_t samples = 0;
  std::vector<Column> columns;
};

// A shard has no mark, so this can be true of other data by chance.
bool LooksLikeMds(std::string_view head);

// Also looks for the JSON where it would be, which rules out chance.
absl::StatusOr<bool> IsMdsShard(const File& file, std::string_view head);

absl::StatusOr<MdsHeader> ReadMdsHeader(const File& file);

// The offset of each sample and of the end, checked against the file.
absl::StatusOr<IndexWords> ReadMdsOffsets(const File& file, uint64_t samples);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_MDS_MDS_HEADER_H_
