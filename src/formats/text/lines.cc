#include "src/formats/text/lines.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/match.h"
#include "src/formats/cell_rule.h"
#include "src/formats/detect.h"
#include "src/store/scanner.h"

namespace isofeed::internal {

namespace {

constexpr std::string_view kUtf8Bom = "\xEF\xBB\xBF";

// A word of the index is a line's offset, and above that the bytes between the
// previous line's end and that offset. A last word stands for the file's end.
constexpr int kLineOffsetBits = 44;
constexpr uint64_t kLineOffsetMask = (uint64_t{1} << kLineOffsetBits) - 1;
constexpr uint64_t kLargestLineGap = UINT64_MAX >> kLineOffsetBits;

enum class BlankLines { kKeep, kSkip };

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
  LineShard(const FilePtr& file, const std::string& feature, Words words)
      : FileShard(file->name(), {BytesFeature(feature)}, words.size() - 1,
                  {file}, words.file()),
        file_(*file),
        words_(std::move(words)) {}

  absl::Status Read(uint64_t record, size_t row, RowSink& sink) const override {
    return PutRange(RangeOf(record), row, 0, sink);
  }

  bool ReadBlock(uint64_t first_record, size_t count, size_t first_row,
                 RowSink& sink) const override {
    const IndexWords words = words_.Range(first_record, count + 1);
    return PutBlock(count, first_row, 0, sink, [&](size_t i) {
      return RangeBetween(words[i], words[i + 1]);
    });
  }

  void Ranges(uint64_t record, const FeatureSet& /*features*/,
              ReadHints& hints) const override {
    hints.Add(RangeOf(record));
  }

  std::optional<ByteRange> PlaceOf(uint64_t record,
                                   size_t /*feature*/) const override {
    return RangeOf(record);
  }

  bool CopyLengths(size_t /*feature*/, uint64_t first,
                   absl::Span<uint32_t> out) const override {
    words_.Differences(first, out, [&](uint64_t word, uint64_t next) {
      return RangeBetween(word, next).size;
    });
    return true;
  }

 private:
  ByteRange RangeBetween(uint64_t word, uint64_t next) const {
    const uint64_t start = word & kLineOffsetMask;
    return {&file_, start,
            (next & kLineOffsetMask) - (next >> kLineOffsetBits) - start};
  }

  ByteRange RangeOf(uint64_t record) const {
    const auto [word, next] = words_.Several<2>(record);
    return RangeBetween(word, next);
  }

  const File& file_;
  Words words_;
};

template <BlankLines kBlankLines>
absl::StatusOr<ShardPtr> OpenLines(const FilePtr& file, OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(
      Words words,
      context.store->Index(
          *file, kBlankLines == BlankLines::kKeep ? "lines" : "jsonl", [&] {
            return LineIndexer(*file, kBlankLines).Run(context.progress());
          }));
  return std::make_unique<const LineShard>(file, context.feature_name(),
                                           std::move(words));
}

bool LooksLikeJsonl(std::string_view head, std::string_view name) {
  const std::string plain(WithoutWrapper(name));
  return LooksLikeText(head) && (absl::EndsWithIgnoreCase(plain, ".jsonl") ||
                                 absl::EndsWithIgnoreCase(plain, ".ndjson"));
}

}  // namespace

Format LinesFormat() {
  return {
      .id = FileFormat::kLines,
      .name = "lines",
      .options = kTakesFeature,
      .sniff = [](std::string_view head,
                  std::string_view /*name*/) { return LooksLikeText(head); },
      .open = OpenLines<BlankLines::kKeep>};
}

Format JsonlFormat() {
  return {.id = FileFormat::kJsonl,
          .name = "jsonl",
          .options = kTakesFeature,
          .sniff = LooksLikeJsonl,
          .open = OpenLines<BlankLines::kSkip>};
}

}  // namespace isofeed::internal
