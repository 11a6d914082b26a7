#ifndef ISOFEED_SRC_PREPARE_FILTER_LOADER_H_
#define ISOFEED_SRC_PREPARE_FILTER_LOADER_H_

#include <cstddef>
#include <vector>

#include "src/prepare/measure.h"

namespace isofeed::internal {

// Fails each row for which `verdict` gives 0 with LeftOutOnPurpose(), so that
// later stages skip it. A snapshot filters so, which spares the stages before
// the filter a second run.
LoaderPtr MakeFilterLoader(LoaderPtr input, std::vector<size_t> features,
                           Measure verdict);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_PREPARE_FILTER_LOADER_H_
