#include "src/deliver/trace.h"

#include <nvtx3/nvToolsExt.h>

namespace isofeed::internal {

TraceRange::TraceRange(const char* name) { nvtxRangePushA(name); }

TraceRange::~TraceRange() { nvtxRangePop(); }

}  // namespace isofeed::internal
