#ifndef ISOFEED_EXAMPLES_OR_THROW_H_
#define ISOFEED_EXAMPLES_OR_THROW_H_

#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace example {

// These programs cannot go on after an error, so they let main report it.
inline void OrThrow(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(std::string(status.message()));
}

template <typename T>
T OrThrow(absl::StatusOr<T> result) {
  OrThrow(result.status());
  return *std::move(result);
}

}  // namespace example

#endif  // ISOFEED_EXAMPLES_OR_THROW_H_
