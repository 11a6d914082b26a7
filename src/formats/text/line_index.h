#ifndef ISOFEED_SRC_FORMATS_TEXT_LINE_INDEX_H_
#define ISOFEED_SRC_FORMATS_TEXT_LINE_INDEX_H_

#include <cstdint>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "src/formats/common/open_context.h"
#include "src/formats/common/record_file.h"
#include "src/store/words.h"

namespace isofeed::internal {

inline constexpr std::string_view kLeadingByteOrderMark = "\xEF\xBB\xBF";

// Where the lines of a file lie. A word of the index is a line's offset, and
// above that the bytes between the previous line's end and that offset. One
// more word stands for the file's end.
class LineIndex {
 public:
  enum class BlankLines {
    kKeep,
    kSkip,
    // The index goes on with two words for each record that follows blank
    // lines, the record and the lines skipped so far, and ends with the count
    // of these.
    kSkipAndCount,
  };
  static constexpr int kOffsetBits = 44;

  static absl::StatusOr<LineIndex> Of(const File& file, BlankLines blank_lines,
                                      OpenContext& context);

  uint64_t size() const { return size_; }
  const Words& words() const { return words_; }

  // The line whose word is `word`, without its line end.
  ByteRange RangeBetween(uint64_t word, uint64_t next) const {
    constexpr uint64_t kOffsetMask = (uint64_t{1} << kOffsetBits) - 1;
    const uint64_t start = word & kOffsetMask;
    return {file_, start, (next & kOffsetMask) - (next >> kOffsetBits) - start};
  }

  ByteRange RangeOf(uint64_t record) const {
    const auto [word, next] = words_.Several<2>(record);
    return RangeBetween(word, next);
  }

  // Counted from 1, as an editor does. It is wrong under kSkip.
  uint64_t LineNumberOf(uint64_t record) const;

 private:
  LineIndex(const File& file, Words words, uint64_t size, uint64_t skips)
      : file_(&file), words_(std::move(words)), size_(size), skips_(skips) {}

  const File* file_;
  Words words_;
  uint64_t size_;
  uint64_t skips_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TEXT_LINE_INDEX_H_
