#ifndef ISOFEED_SRC_FORMATS_MDS_MDS_SHARD_H_
#define ISOFEED_SRC_FORMATS_MDS_MDS_SHARD_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "src/formats/common/cell_rule.h"
#include "src/formats/common/open_context.h"
#include "src/formats/common/record_file.h"
#include "src/formats/mds/mds_encoding.h"
#include "src/formats/mds/mds_header.h"

namespace isofeed::internal {

// Where the columns of each sample of one shard lie.
class MdsSamples {
 public:
  using Columns = absl::InlinedVector<ByteRange, 8>;

  static absl::StatusOr<MdsSamples> Open(const FilePtr& file,
                                         OpenContext& context);

  const FilePtr& file() const { return file_; }
  const MdsHeader& header() const { return header_; }
  const Words& offsets() const { return offsets_; }

  // The column's place in the header, or the number of columns if it has none.
  size_t Find(const std::string& column) const;

  ByteRange RangeOf(uint64_t sample) const {
    const auto [start, end] = offsets_.Several<2>(sample);
    return {file_.get(), start, end - start};
  }

  // How many bytes at the start of a sample give the sizes of its columns.
  uint64_t sizes_bytes() const { return sizes_bytes_; }

  // `sizes` is the start of the sample: sizes_bytes(), or all if it has fewer.
  absl::Status Split(const ByteRange& sample, const void* sizes,
                     Columns& columns) const;

 private:
  MdsSamples(FilePtr file, MdsHeader header, Words offsets);

  FilePtr file_;
  MdsHeader header_;
  Words offsets_;
  uint64_t sizes_bytes_ = 0;
};

// How one feature is read from samples.
struct MdsFeature {
  CellRule rule;
  std::string column;
  MdsEncoding encoding;
  // Whether it is the array's extents in place of its values.
  bool is_shape = false;
};

struct MdsLayout {
  Schema schema;
  std::vector<MdsFeature> features;
};

RecordFilePtr MakeMdsShard(MdsSamples samples,
                           std::shared_ptr<const MdsLayout> layout);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_MDS_MDS_SHARD_H_
