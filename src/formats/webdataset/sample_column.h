#ifndef ISOFEED_SRC_FORMATS_WEBDATASET_SAMPLE_COLUMN_H_
#define ISOFEED_SRC_FORMATS_WEBDATASET_SAMPLE_COLUMN_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "src/formats/common/cell_rule.h"
#include "src/formats/format.h"
#include "src/store/decompressor.h"

namespace isofeed::internal {

// How one feature is read from samples.
struct SampleColumn {
  enum class Decoding { kBytes, kClass, kNumber, kNpy };
  struct Field {
    std::string name;
    Decoding decoding = Decoding::kBytes;
    std::optional<Compression> compression = {};
  };

  CellRule rule;
  // The first that a sample has is read.
  std::vector<Field> fields;
  // Whether it is the sample's key, which is no member.
  bool is_key = false;
  // Whether the cell is always a member's bytes as they are stored.
  bool is_plain = true;
};

// `counts` says how many samples have each field.
absl::StatusOr<SampleColumn> ChooseSampleColumn(const FileFeature& wanted,
                                                const NamedCounts& counts,
                                                uint64_t samples);

// Fills a cell from a member's bytes, which must live as long as the arena's.
absl::Status PutSampleField(const CellRule& rule,
                            const SampleColumn::Field& field,
                            std::string_view bytes,
                            uint64_t max_decompressed_bytes, size_t row,
                            size_t feature, RowSink& sink);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_WEBDATASET_SAMPLE_COLUMN_H_
