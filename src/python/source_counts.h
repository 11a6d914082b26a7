#ifndef ISOFEED_SRC_PYTHON_SOURCE_COUNTS_H_
#define ISOFEED_SRC_PYTHON_SOURCE_COUNTS_H_

#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "isofeed/pipeline/checksum.h"

namespace isofeed::python {

// Each source's rows and tokens, as Python gets and gives them.
using SourceCounts = std::map<std::string, std::pair<uint64_t, uint64_t>>;

inline SourceCounts CountsOf(
    const std::map<std::string, SourceTally>& sources) {
  SourceCounts counts;
  for (const auto& [name, given] : sources)
    counts[name] = {given.records, given.tokens};
  return counts;
}

}  // namespace isofeed::python

#endif  // ISOFEED_SRC_PYTHON_SOURCE_COUNTS_H_
