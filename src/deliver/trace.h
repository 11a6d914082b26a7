#ifndef ISOFEED_SRC_DELIVER_TRACE_H_
#define ISOFEED_SRC_DELIVER_TRACE_H_

namespace isofeed::internal {

// A named range for Nsight Systems, through NVTX. Free without a profiler.
class TraceRange {
 public:
  explicit TraceRange(const char* name);
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
  ~TraceRange();  // NOLINT(performance-trivially-destructible)
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_TRACE_H_
