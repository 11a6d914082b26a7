#include "src/formats/text/lines.h"

#include <algorithm>
#include <cstring>

#include "src/formats/cell_rule.h"
#include "src/store/scanner.h"

namespace isofeed::internal {

namespace {

constexpr std::string_view kUtf8Bom = "\xEF\xBB\xBF";

// A word of the index is a line's offset, and above that the bytes between the
// previous line's end and that offset. A last word stands for the file's end.
constexpr int kLineOffsetBits = 44;
constexpr uint64_t kLineOffsetMask = (uint64_t{1} << kLineOffsetBits) - 1;
constexpr uint64_t kLargestLineGap = UINT64_MAX >> kLineOffsetBits;

class LineIndexer {
 public:
  LineIndexer(const File& file, BlankLines blank_lines)
      : file_(file), keep_blank_(blank_lines == BlankLines::kKeep) {}

  absl::StatusOr<IndexWords> Run(Progress& progress) {
    if (file_.size() > kLineOffsetMask)
      return Refused(file_.name(), ": is over the limit of 16 TiB; split it");
    Scanner scanner(file_, progress);
    std::string_view block;

    for (uint64_t offset = 0; offset < file_.size(); offset += block.size()) {
      ISOFEED_RETURN_IF_ERROR(scanner.Peek(offset, 1, "a line", block));
      if (offset == 0 && block.starts_with(kUtf8Bom)) start_ = kUtf8Bom.size();
      for (size_t at = offset == 0 ? start_ : 0;;) {
        const size_t newline = block.find('\n', at);
        has_text_ =
            has_text_ || keep_blank_ || HasText(block.substr(at, newline - at));
        if (newline == std::string_view::npos) break;
        const bool crlf =
            (newline > 0 ? block[newline - 1] : last_byte_) == '\r';
        if (!EndLine(offset + newline - (crlf ? 1 : 0))) return status_;
        at = newline + 1;
        start_ = offset + at;
      }
      last_byte_ = block.back();
    }
    if (start_ < file_.size() &&
        !EndLine(file_.size() - (last_byte_ == '\r' ? 1 : 0)))
      return status_;
    words_.push_back(previous_end_);
    return std::move(words_);
  }

 private:
  static bool HasText(std::string_view part) {
    return std::any_of(part.begin(), part.end(), [](char c) {
      return c != ' ' && c != '\t' && c != '\r';
    });
  }

  bool EndLine(uint64_t end) {
    if (!std::exchange(has_text_, false)) return true;
    const uint64_t gap = start_ - std::exchange(previous_end_, end);
    if (gap > kLargestLineGap) {
      status_ = Refused(file_.name(),
                        ": has over 1 MiB of blank lines before offset ",
                        start_, "; remove them");
      return false;
    }
    if (end - start_ > kMaxRecordBytes) {
      status_ = CheckRecordBytes(file_.name(), words_.size(), end - start_);
      return false;
    }
    words_.push_back(start_ | gap << kLineOffsetBits);
    return true;
  }

  const File& file_;
  const bool keep_blank_;
  IndexWords words_;
  absl::Status status_;
  // Of the line being scanned.
  uint64_t start_ = 0;
  bool has_text_ = false;
  uint64_t previous_end_ = 0;
  char last_byte_ = 0;
};

class LineShard final : public FileShard {
 public:
  LineShard(const FilePtr& file, const std::string& feature, IndexWords words)
      : FileShard(file->name(), {BytesFeature(feature)}, words.size() - 1,
                  {file}),
        file_(*file),
        words_(std::move(words)) {}

  absl::Status Read(uint64_t record, size_t row, RowSink& sink) const override {
    return PutRange(file_, OffsetOf(record), BytesIn(record), row, 0, sink);
  }

  void Hint(uint64_t record, ReadHints& hints) const override {
    hints.Add(file_, OffsetOf(record), BytesIn(record));
  }

  bool AppendLengths(size_t /*feature*/,
                     std::vector<uint32_t>& lengths) const override {
    for (uint64_t i = 0; i < size(); ++i) lengths.push_back(BytesIn(i));
    return true;
  }

 private:
  uint64_t OffsetOf(uint64_t record) const {
    return words_[record] & kLineOffsetMask;
  }
  uint64_t BytesIn(uint64_t record) const {
    return OffsetOf(record + 1) - (words_[record + 1] >> kLineOffsetBits) -
           OffsetOf(record);
  }

  const File& file_;
  IndexWords words_;
};

}  // namespace

absl::StatusOr<ShardPtr> OpenLines(const FilePtr& file, BlankLines blank_lines,
                                   OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(
      IndexWords words,
      context.cache.Index(
          *file, blank_lines == BlankLines::kKeep ? "lines" : "jsonl", [&] {
            return LineIndexer(*file, blank_lines).Run(context.progress);
          }));
  return std::make_unique<const LineShard>(file, context.feature_name(),
                                           std::move(words));
}

}  // namespace isofeed::internal
