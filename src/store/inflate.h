#ifndef ISOFEED_SRC_STORE_INFLATE_H_
#define ISOFEED_SRC_STORE_INFLATE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "src/store/bytes.h"
#include "src/store/file.h"
#include "src/store/progress.h"

namespace isofeed::internal {

// What surrounds a deflate stream.
enum class Wrapper { kNone, kZlib, kGzip };

// The wrapper that the start of a file looks like. Other data can look so too.
std::optional<Wrapper> GuessWrapper(std::string_view head);

// The first few kilobytes that the start of a stream expands to, or nothing if
// it is not such a stream.
std::optional<std::string> InflateHead(std::string_view head, Wrapper wrapper);

// A compressed range of a file.
struct DeflateStream {
  uint64_t offset;
  uint64_t size;
  Wrapper wrapper;
};

// Expands a stream into `sink`, and fails beyond `limit` bytes. A limit of 0
// stands for the default.
absl::Status Inflate(const File& file, const DeflateStream& stream,
                     uint64_t limit, Progress& progress, const ByteSink& sink);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_INFLATE_H_
