#ifndef ISOFEED_SRC_BASE_IDENTIFIED_H_
#define ISOFEED_SRC_BASE_IDENTIFIED_H_

#include <functional>
#include <memory>
#include <utility>

namespace isofeed::internal {

// A function together with something that stands for its code. A binding that
// wraps the same code anew for each dataset, as Python's does, passes one of
// these as the std::function. Datasets whose functions have one identity then
// share what has been worked out with them.
template <typename Function>
struct Identified {
  template <typename... Arguments>
  auto operator()(Arguments&&... arguments) const {
    return function(std::forward<Arguments>(arguments)...);
  }

  Function function;
  std::shared_ptr<const void> identity;
};

template <typename Function>
std::shared_ptr<const void> IdentityOfCode(
    const std::shared_ptr<const Function>& code) {
  const auto* identified = code->template target<Identified<Function>>();
  return identified != nullptr ? identified->identity : code;
}

// A Source that derives from this too is known by its identity, in the same
// way.
struct IdentifiedSource {
  std::shared_ptr<const void> identity;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_IDENTIFIED_H_
