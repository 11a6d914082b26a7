#ifndef ISOFEED_SRC_BASE_STATUS_H_
#define ISOFEED_SRC_BASE_STATUS_H_

#include <exception>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

#define ISOFEED_RETURN_IF_ERROR(expression)                                    \
  do {                                                                         \
    if (absl::Status returned = (expression); !returned.ok()) return returned; \
  } while (false)

#define ISOFEED_JOIN_INNER(a, b) a##b
#define ISOFEED_JOIN(a, b) ISOFEED_JOIN_INNER(a, b)
#define ISOFEED_ASSIGN_OR_RETURN_INNER(result, target, expression) \
  auto result = (expression);                                      \
  if (!result.ok()) return result.status();                        \
  target = *std::move(result)
#define ISOFEED_ASSIGN_OR_RETURN(target, expression)                      \
  ISOFEED_ASSIGN_OR_RETURN_INNER(ISOFEED_JOIN(result_, __LINE__), target, \
                                 expression)

namespace isofeed::internal {

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// Damaged data. For one record, this is the kind of error that can be masked.
template <typename... Parts>
absl::Status Damaged(const Parts&... parts) {
  return absl::DataLossError(absl::StrCat(parts...));
}

// Valid input that does not fit the state or the data at hand.
template <typename... Parts>
absl::Status Refused(const Parts&... parts) {
  return absl::FailedPreconditionError(absl::StrCat(parts...));
}

// Puts "place: " before an error's message.
template <typename... Parts>
absl::Status At(const absl::Status& status, const Parts&... place) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(place..., ": ", status.message())};
}

// Carries an error out of a look-up that is too hot to return a status, such as
// one in a stored table. Guarded turns it back into the status.
struct StatusException : std::exception {
  explicit StatusException(absl::Status error) : status(std::move(error)) {}
  absl::Status status;
};

inline void ThrowIfError(const absl::Status& status) {
  if (!status.ok()) throw StatusException(status);
}

// What a failed allocation says. Callers that know its purpose add the fix.
inline constexpr char kOutOfMemory[] = "out of memory";

// The exception being handled, as a status. Call it inside a catch block.
absl::Status CurrentException();

// Adds `fix` to the error of a failed allocation, and leaves any other alone.
inline absl::Status WithMemoryFix(const absl::Status& status, const char* fix) {
  if (!absl::EndsWith(status.message(), kOutOfMemory)) return status;
  return {status.code(), absl::StrCat(status.message(), "; ", fix)};
}

// Runs code that may throw, such as a user's function.
template <typename Function>
absl::Status Guarded(const Function& function) {
  try {
    return function();
  } catch (...) {
    return CurrentException();
  }
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_STATUS_H_
