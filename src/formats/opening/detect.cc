#include "src/formats/opening/detect.h"

#include <algorithm>

#include "src/base/status.h"
#include "src/formats/format.h"
#include "src/formats/opening/foreign.h"
#include "src/formats/tokens/llmc.h"
#include "src/store/bytes.h"
#include "src/store/decompress.h"

namespace isofeed::internal {

namespace {

// For an archive with no members, or a file whose first header is damaged.
FileFormat FormatOfName(std::string_view name) {
  name = WithoutCompression(BaseName(name));
  if (name.ends_with(".tar") || name.ends_with(".tgz"))
    return FileFormat::kWebDataset;
  if (name.ends_with(".mds")) return FileFormat::kMds;
  return name.find(".tfrecord") != std::string_view::npos
             ? FileFormat::kTfRecord
             : FileFormat::kAuto;
}

}  // namespace

bool LooksLikeText(std::string_view head) {
  const size_t controls = std::count_if(head.begin(), head.end(), [](char c) {
    return static_cast<uint8_t>(c) < ' ' && (c < '\t' || c > '\r') &&
           c != '\x1B';
  });
  return head.find('\0') == std::string_view::npos &&
         controls <= head.size() / 64 && AdviceForMark(head, "") == nullptr;
}

FileFormat FormatOfContent(std::string_view head, std::string_view name) {
  for (const Format& format : AllFormats()) {
    if (format.sniff != nullptr && format.sniff(head, name)) return format.id;
  }
  if (AdviceForMark(head, name) != nullptr ||
      GuessCompression(head).has_value())
    return FileFormat::kAuto;
  return FormatOfName(name);
}

absl::Status UnknownFormatError(std::string_view head,
                                const std::string& name) {
  if (const char* advice = AdviceForMark(head, name))
    return Invalid(name, ": ", advice);
  if (LooksLikeLlmc(head))
    return Invalid(name, ": holds llm.c tokens; read it with `tokens`");
  if (NamedAsSideFile(name)) {
    return Invalid(name,
                   ": is named as an index or another side file, and has no "
                   "known format; narrow `paths` with a glob");
  }
  if (NamedAsText(name)) {
    return Invalid(
        name, ": is named as text, but starts with ",
        QuoteBytes(head.substr(0, 12)),
        "; if it is UTF-16 or the like, convert it to UTF-8, or else "
        "set `format`");
  }
  return Invalid(name, ": cannot tell its format from its start, ",
                 QuoteBytes(head.substr(0, 12)),
                 "; for bare tokens use `tokens` with a `dtype`, for records "
                 "of one size set "
                 "`format: FIXED_LENGTH` and `features`, or else set `format`");
}

}  // namespace isofeed::internal
