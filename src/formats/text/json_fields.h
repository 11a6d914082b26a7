#ifndef ISOFEED_SRC_FORMATS_TEXT_JSON_FIELDS_H_
#define ISOFEED_SRC_FORMATS_TEXT_JSON_FIELDS_H_

#include <string_view>

#include "src/formats/format.h"

namespace isofeed::internal {

// JSONL with `features`: each is the field of a line that has its dotted name.
const Format& JsonFieldsFormat();

// For a file that starts as one JSON document over many lines or as an array of
// objects: what it is and how to convert it. Otherwise null.
const char* WhyNotJsonLines(std::string_view head);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TEXT_JSON_FIELDS_H_
