#ifndef ISOFEED_SRC_FORMATS_COMMON_BLOCK_RECORD_FILE_H_
#define ISOFEED_SRC_FORMATS_COMMON_BLOCK_RECORD_FILE_H_

#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "src/formats/common/record_file.h"
#include "src/formats/reading/record_file_list.h"

namespace isofeed::internal {

// The features that one read wants, with a hash that stands for them in the key
// of a decoded block.
struct WantedFeatures {
  explicit WantedFeatures(FeatureSet wanted);
  explicit WantedFeatures(const RowSink& sink);

  FeatureSet set;
  uint64_t hash = 0;
};

// A record file whose records lie in blocks that are decoded whole and then
// cached, such as Parquet's row groups. Its source reads it a block at a time.
class BlockRecordFile : public RecordFile {
 public:
  struct Row {
    const BlockRecordFile* record_file;
    size_t block;
    uint64_t record;
    // In the sink.
    size_t row;
  };

  virtual size_t BlockOf(uint64_t record) const = 0;

  // Whether it is in the cache, or on its way there.
  virtual bool IsCached(size_t block, const WantedFeatures& wanted) const = 0;

  // Fills or fails rows that all lie in one block. Unless it may `wait`, it
  // does nothing and returns false while another thread is decoding that block.
  virtual bool ReadRows(absl::Span<const Row> rows,
                        const WantedFeatures& wanted, bool wait,
                        RowSink& sink) const = 0;

  // Decodes one of the blocks that follow `block`, if one is still to do and
  // the cache has room for it.
  virtual void DecodeAfter(size_t block,
                           const WantedFeatures& wanted) const = 0;

  absl::Status Read(uint64_t record, size_t row, RowSink& sink) const final;

 protected:
  using RecordFile::RecordFile;
};

// These require each place to be in a BlockRecordFile.

// Puts the record of places[i] in row `first_row + i`. Threads that need the
// same blocks at once decode different ones.
void ReadByBlocks(absl::Span<const RecordFileList::Place> places,
                  size_t first_row, RowSink& sink);

// Names the bytes of each block that is not cached, once.
void HintBlocks(absl::Span<const RecordFileList::Place> places,
                const FeatureSet& features, ReadHints& hints);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_COMMON_BLOCK_RECORD_FILE_H_
