#ifndef ISOFEED_SRC_FORMATS_TEXT_JSON_RECORD_FILE_H_
#define ISOFEED_SRC_FORMATS_TEXT_JSON_RECORD_FILE_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "src/formats/common/cell_rule.h"
#include "src/formats/common/record_file.h"
#include "src/formats/text/json_line.h"
#include "src/formats/text/line_index.h"

namespace isofeed::internal {

// How one feature is read from lines.
struct JsonColumn {
  CellRule rule;
  size_t slot;
  FileFeature::Content content;
  // Whether the field was found to be text, so that a list of bytes is an
  // error.
  bool only_text = false;
  // Whether a list of strings is joined. That needs another feature that has
  // their lengths.
  bool joins_strings = false;
};

struct JsonLayout {
  Schema schema;
  std::vector<JsonColumn> columns;
  JsonNames names;
};

RecordFilePtr MakeJsonRecordFile(const FilePtr& file, LineIndex index,
                                 std::shared_ptr<const JsonLayout> layout);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TEXT_JSON_RECORD_FILE_H_
