#ifndef ISOFEED_SRC_FORMATS_OPENING_CATALOG_H_
#define ISOFEED_SRC_FORMATS_OPENING_CATALOG_H_

// A catalog holds what a source must know of each of its files before it can
// plan an order. With one, the source starts without opening any of them.

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "src/formats/format.h"
#include "src/formats/opening/inputs.h"

namespace isofeed::internal {

struct Catalog {
  struct Entry {
    // Which of the source's inputs it is. Those with no bytes have no entry.
    uint64_t input = 0;
    Stamp stamp = {};
    uint64_t records = 0;
    // Uncompressed.
    uint64_t bytes = 0;
    uint64_t fingerprint = 0;
  };

  FileFormat format = FileFormat::kAuto;
  std::vector<Entry> entries;
  NamedCounts named;
};

// For each count: the count, the size of its name, and the name.
IndexWords WordsOfNamedCounts(const NamedCounts& counts);
// Reads them back from the words from `first` to the end.
NamedCounts NamedCountsOfWords(const Words& words, uint64_t first);

// Whether a source with these inputs keeps a catalog at all.
bool KeepsCatalog(const std::vector<InputFile>& inputs,
                  const OpenContext& context);

// The stored catalog of the inputs as they are now, if there is one.
std::optional<Catalog> FindCatalog(const std::vector<InputFile>& inputs,
                                   OpenContext& context);

absl::Status StoreCatalog(const Catalog& catalog,
                          const std::vector<InputFile>& inputs,
                          OpenContext& context);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_OPENING_CATALOG_H_
