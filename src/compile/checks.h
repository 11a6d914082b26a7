#ifndef ISOFEED_SRC_COMPILE_CHECKS_H_
#define ISOFEED_SRC_COMPILE_CHECKS_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "src/base/status.h"

namespace isofeed::internal {

inline absl::Status CheckBetween(const char* field, uint64_t value,
                                 uint64_t low, uint64_t high) {
  if (value >= low && value <= high) return absl::OkStatus();
  return Invalid(field, " is ", value, "; use ", low, " to ", high);
}

// Ends the error for a map that is not bound.
inline constexpr char kOrReadOnlyTheOrder[] = ", or read only the order";

// For a spec that names code which the program has not given.
inline absl::Status NotBound(const char* kind, const std::string& name) {
  return Invalid("no ", kind, " is bound to the name \"", name,
                 "\"; pass it in the Bindings of a C++ or Python program");
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_CHECKS_H_
