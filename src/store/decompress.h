#ifndef ISOFEED_SRC_STORE_DECOMPRESS_H_
#define ISOFEED_SRC_STORE_DECOMPRESS_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "src/store/bytes.h"
#include "src/store/decompressor.h"
#include "src/store/file.h"
#include "src/store/progress.h"

namespace isofeed::internal {

// The compression that a file's start looks like. Other data can look so too.
std::optional<Compression> GuessCompression(std::string_view head);

// A file's name without the extension of its compression.
std::string_view WithoutCompression(std::string_view name);

// The bytes that the start of a stream expands to before it stops, counted up
// to `enough` or a little more. Nothing if it is not such a stream.
struct TrialExpansion {
  uint64_t bytes;
  bool ended;
};
std::optional<TrialExpansion> TryExpanding(std::string_view start,
                                           Compression compression,
                                           uint64_t enough);

// A compressed range of a file.
struct CompressedRange {
  uint64_t offset;
  uint64_t size;
  Compression compression;
};

// Expands a range into `sink`, and fails beyond `limit` bytes. A limit of 0
// stands for the default.
absl::Status Decompress(const File& file, const CompressedRange& range,
                        uint64_t limit, Progress& progress,
                        const ByteSink& sink);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_DECOMPRESS_H_
