#ifndef ISOFEED_SRC_FORMATS_OPENING_FOREIGN_H_
#define ISOFEED_SRC_FORMATS_OPENING_FOREIGN_H_

// Files that would pass for data if they were read as bare tokens, records or
// lines, but are something else.

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "src/formats/format.h"

namespace isofeed::internal {

// What to tell the user of a file that starts with the mark of such a format,
// or null. A short mark can be chance, so this alone must refuse nothing.
const char* AdviceForMark(std::string_view head, std::string_view name);

// Refuses a file of a format that `reader` does not read. Either its start must
// rule out chance, or its name must confirm its start. `reader` is null if the
// files' content is to choose it.
absl::Status CheckNotForeign(const File& file, std::string_view head,
                             const Format* reader, const FilesOptions& options);

// Whether the name is that of an index or the like, which tokenisers write
// beside their tokens.
bool NamedAsSideFile(std::string_view name);

// Whether the name is that of text, such as notes, settings or a table.
bool NamedAsText(std::string_view name);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_OPENING_FOREIGN_H_
