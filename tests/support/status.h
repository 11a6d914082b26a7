#ifndef ISOFEED_TESTS_SUPPORT_STATUS_H_
#define ISOFEED_TESTS_SUPPORT_STATUS_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace isofeed {

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// The message of an error, or "OK".
template <typename T>
std::string ErrorOf(const T& result) {
  return result.ok() ? "OK" : std::string(StatusOf(result).message());
}

// Matches text that holds every one of `parts`.
template <typename... Parts>
auto Mentions(const Parts&... parts) {
  return testing::AllOf(testing::HasSubstr(parts)...);
}

#define ASSERT_OK(result) ASSERT_EQ(::isofeed::ErrorOf(result), "OK")
#define EXPECT_OK(result) EXPECT_EQ(::isofeed::ErrorOf(result), "OK")

}  // namespace isofeed

#endif  // ISOFEED_TESTS_SUPPORT_STATUS_H_
