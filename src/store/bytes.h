#ifndef ISOFEED_SRC_STORE_BYTES_H_
#define ISOFEED_SRC_STORE_BYTES_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace isofeed::internal {

static_assert(std::endian::native == std::endian::little,
              "the file formats are read as a little-endian machine sees them");

// Takes the next bytes of a stream.
using ByteSink = std::function<absl::Status(std::string_view)>;

// A little-endian value at any alignment.
template <typename T>
T LoadLittle(const void* bytes, size_t offset = 0) {
  T value;
  std::memcpy(&value, static_cast<const char*>(bytes) + offset, sizeof(T));
  return value;
}

template <typename T>
std::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

// For sizes that a file claims. An overflow gives UINT64_MAX, which then fails
// the check against the file's real size.
inline uint64_t SaturatingProduct(uint64_t a, uint64_t b) {
  uint64_t result = 0;
  return __builtin_mul_overflow(a, b, &result) ? UINT64_MAX : result;
}
inline uint64_t SaturatingSum(uint64_t a, uint64_t b) {
  uint64_t result = 0;
  return __builtin_add_overflow(a, b, &result) ? UINT64_MAX : result;
}

// Text from a file, quoted and made safe and short enough for a message.
std::string QuoteBytes(std::string_view text);

bool IsUtf8(std::string_view text);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_BYTES_H_
