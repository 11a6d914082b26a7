#include "src/formats/text/line_index.h"

#include <algorithm>
#include <string>

#include "src/store/scanner.h"

namespace isofeed::internal {

namespace {

using BlankLines = LineIndex::BlankLines;

// A lone CR is part of a line, unless the file's first MiB has CRs and no LF.
absl::StatusOr<bool> LinesEndWithCr(const File& file) {
  ISOFEED_ASSIGN_OR_RETURN(std::string start, file.Head());
  if (start.find('\n') != std::string::npos) return false;
  ISOFEED_ASSIGN_OR_RETURN(
      start, file.Read(0, std::min<uint64_t>(file.size(), 1 << 20), "a line"));
  return start.find('\n') == std::string::npos &&
         start.find('\r') < start.size() - 1;
}

class LineIndexer {
 public:
  LineIndexer(const File& file, BlankLines blank_lines, bool cr_ends_lines)
      : file_(file), blank_lines_(blank_lines), cr_ends_lines_(cr_ends_lines) {}

  absl::StatusOr<IndexWords> Run(Progress& progress) {
    if (file_.size() >> LineIndex::kOffsetBits != 0)
      return Refused(file_.name(), ": is over the limit of 16 TiB; split it");
    const bool keep_blank = blank_lines_ == BlankLines::kKeep;
    Scanner scanner(file_, progress);
    std::string_view block;

    for (uint64_t offset = 0; offset < file_.size(); offset += block.size()) {
      ISOFEED_RETURN_IF_ERROR(scanner.Peek(offset, 1, "a line", block));
      if (offset == 0 && block.starts_with(kLeadingByteOrderMark))
        start_ = kLeadingByteOrderMark.size();
      for (size_t at = offset == 0 ? start_ : 0;;) {
        const size_t newline = cr_ends_lines_ ? block.find_first_of("\r\n", at)
                                              : block.find('\n', at);
        has_text_ =
            has_text_ || keep_blank || HasText(block.substr(at, newline - at));
        if (newline == std::string_view::npos) break;
        const bool crlf =
            (newline > 0 ? block[newline - 1] : last_byte_) == '\r' &&
            block[newline] == '\n';
        const bool ended_already = crlf && cr_ends_lines_;
        if (!ended_already && !EndLine(offset + newline - (crlf ? 1 : 0)))
          return status_;
        at = newline + 1;
        start_ = offset + at;
      }
      last_byte_ = block.back();
    }
    if (start_ < file_.size() &&
        !EndLine(file_.size() - (last_byte_ == '\r' ? 1 : 0)))
      return status_;
    words_.push_back(previous_end_);
    if (blank_lines_ == BlankLines::kSkipAndCount) {
      words_.insert(words_.end(), skips_.begin(), skips_.end());
      words_.push_back(skips_.size() / 2);
    }
    return std::move(words_);
  }

 private:
  static bool HasText(std::string_view part) {
    return std::any_of(part.begin(), part.end(), [](char c) {
      return c != ' ' && c != '\t' && c != '\r';
    });
  }

  void CountBlankLine() {
    if (skips_.empty() || skips_[skips_.size() - 2] != words_.size())
      skips_.insert(skips_.end(),
                    {words_.size(), skips_.empty() ? 0 : skips_.back()});
    ++skips_.back();
  }

  bool EndLine(uint64_t end) {
    if (!std::exchange(has_text_, false)) {
      if (blank_lines_ == BlankLines::kSkipAndCount) CountBlankLine();
      return true;
    }
    const uint64_t gap = start_ - std::exchange(previous_end_, end);
    if (gap > UINT64_MAX >> LineIndex::kOffsetBits) {
      status_ = Refused(file_.name(),
                        ": has over 1 MiB of blank lines before offset ",
                        start_, "; remove them");
      return false;
    }
    if (end - start_ > kMaxRecordBytes) {
      status_ = CheckRecordBytes(file_.name(), words_.size(), end - start_);
      return false;
    }
    words_.push_back(start_ | gap << LineIndex::kOffsetBits);
    return true;
  }

  const File& file_;
  const BlankLines blank_lines_;
  const bool cr_ends_lines_;
  IndexWords words_;
  IndexWords skips_;
  absl::Status status_;
  // Of the line being scanned.
  uint64_t start_ = 0;
  bool has_text_ = false;
  uint64_t previous_end_ = 0;
  char last_byte_ = 0;
};

}  // namespace

absl::StatusOr<LineIndex> LineIndex::Of(const File& file,
                                        BlankLines blank_lines,
                                        OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(const bool cr_ends_lines, LinesEndWithCr(file));
  const bool counted = blank_lines == BlankLines::kSkipAndCount;
  // Older caches hold such a file as one line, so its index has another name.
  const std::string kind =
      absl::StrCat(cr_ends_lines ? "cr-" : "", counted ? "numbered-" : "",
                   blank_lines == BlankLines::kKeep ? "lines" : "jsonl");
  ISOFEED_ASSIGN_OR_RETURN(Words words, context.store->Index(file, kind, [&] {
    return LineIndexer(file, blank_lines, cr_ends_lines)
        .Run(context.progress());
  }));
  const uint64_t skips = counted ? words[words.size() - 1] : 0;
  const uint64_t size = words.size() - 1 - (counted ? 2 * skips + 1 : 0);
  return LineIndex(file, std::move(words), size, skips);
}

uint64_t LineIndex::LineNumberOf(uint64_t record) const {
  const auto record_after = [&](uint64_t skip) {
    return words_[size_ + 1 + 2 * skip];
  };
  if (skips_ == 0 || record < record_after(0)) return record + 1;
  return record + 1 +
         words_[size_ + 2 + 2 * LastAtMost(skips_, record, record_after)];
}

}  // namespace isofeed::internal
