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
  // One record to read, and where to put it.
  struct Row {
    const BlockRecordFile* record_file;
    size_t block;
    uint64_t record;
    // The row of the sink that takes the record.
    size_t row;
  };

  virtual size_t BlockOf(uint64_t record) const = 0;

  // Whether the block is in the cache with these features, or is being decoded.
  virtual bool IsCached(size_t block, const WantedFeatures& wanted) const = 0;

  // Fills or fails rows that all lie in one block, and returns true. If another
  // thread is decoding that block and `wait` is false, it does nothing and
  // returns false.
  virtual bool ReadRows(absl::Span<const Row> rows,
                        const WantedFeatures& wanted, bool wait,
                        RowSink& sink) const = 0;

  // Decodes one of the blocks that follow `block`, if one is not yet decoded
  // and the cache has room for it. A thread that reads rows in order calls this
  // before it waits for `block`.
  virtual void DecodeAfter(size_t block,
                           const WantedFeatures& wanted) const = 0;

  absl::Status Read(uint64_t record, size_t row, RowSink& sink) const final;

 protected:
  using RecordFile::RecordFile;
};

// The next two functions require every place to be in a BlockRecordFile.

// Puts the record of places[i] in row `first_row + i`. Threads that need the
// same blocks at once decode different ones.
void ReadByBlocks(absl::Span<const RecordFileList::Place> places,
                  size_t first_row, RowSink& sink);

// Adds to `hints` the bytes of each block that holds one of the places and is
// not cached. Each block is added once.
void HintBlocks(absl::Span<const RecordFileList::Place> places,
                const FeatureSet& features, ReadHints& hints);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_COMMON_BLOCK_RECORD_FILE_H_
