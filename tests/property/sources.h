#ifndef ISOFEED_TESTS_PROPERTY_SOURCES_H_
#define ISOFEED_TESTS_PROPERTY_SOURCES_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "isofeed/isofeed.h"

namespace isofeed::model {

// Writes records to a new folder, and opens them as a source called `name`.
// Record i has the features of Documents: "value", which is i, and lengths[i]
// "tokens". The dataset may use row stages to get to them. `random` is for
// choices such as the number of files.
using SourceMaker =
    std::function<Dataset(const std::string& folder, const std::string& name,
                          const std::vector<uint32_t>& lengths, Rng& random)>;

// The kinds of source that random pipelines start from.
inline std::map<std::string, SourceMaker>& SourceKinds() {
  static auto& kinds = *new std::map<std::string, SourceMaker>;
  return kinds;
}

// A constant of this type, in any tests/property/*_sources.cc, adds a kind.
struct SourceKind {
  SourceKind(const std::string& kind, SourceMaker make) {
    SourceKinds()[kind] = std::move(make);
  }
};

}  // namespace isofeed::model

#endif  // ISOFEED_TESTS_PROPERTY_SOURCES_H_
