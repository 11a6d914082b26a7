#ifndef ISOFEED_PIPELINE_CHECKSUM_H_
#define ISOFEED_PIPELINE_CHECKSUM_H_

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"

namespace isofeed {

// A sum of row hashes in two wrapping 64-bit lanes. Checksums of different
// replicas, or of different steps, add up to the checksum of the whole, so one
// all-reduce (sum of uint64) over the lanes combines a job's.
struct Checksum {
  uint64_t high = 0;
  uint64_t low = 0;

  Checksum& operator+=(const Checksum& other) {
    high += other.high;
    low += other.low;
    return *this;
  }
  friend Checksum operator+(Checksum a, const Checksum& b) { return a += b; }
  bool operator==(const Checksum&) const = default;

  // 32 hex digits, high lane first.
  std::string ToHex() const;
  static absl::StatusOr<Checksum> FromHex(const std::string& hex);
};

// What one source has given.
struct SourceTally {
  // Its records. One that is cut into parts counts where it begins.
  uint64_t rows = 0;
  // Their total length, if the pipeline packs, unbatches, pads or mixes by
  // length, or reads token windows. Otherwise 0.
  uint64_t tokens = 0;

  SourceTally& operator+=(const SourceTally& other) {
    rows += other.rows;
    tokens += other.tokens;
    return *this;
  }
  bool operator==(const SourceTally&) const = default;
};

// What was delivered. Padding counts in none of these.
struct Tally {
  uint64_t elements = 0;
  // Elements that were masked. They count in `order` but not in `content`.
  uint64_t masked = 0;
  // Which records came at which positions. Zero with Checksums::kNone.
  Checksum order = {};
  // Which bytes came at which positions. Zero unless asked for.
  Checksum content = {};
  // By the sources' names. Only the tallies of whole iterators and jobs have
  // these, and not those of batches or single replicas.
  std::map<std::string, SourceTally> sources = {};

  Tally& operator+=(const Tally& other) {
    elements += other.elements;
    masked += other.masked;
    order += other.order;
    content += other.content;
    for (const auto& [name, given] : other.sources) sources[name] += given;
    return *this;
  }
  friend Tally operator+(Tally a, const Tally& b) { return a += b; }
  // It leaves out `sources`, which follow from the order.
  bool operator==(const Tally& other) const {
    return ToWords() == other.ToWords();
  }

  // All but `sources` as plain integers, for an all-reduce (a wrapping sum) on
  // any transport. A later release may add words, so take their count from
  // size().
  using Words = std::array<uint64_t, 6>;
  Words ToWords() const {
    return {elements, masked, order.high, order.low, content.high, content.low};
  }
  static Tally FromWords(const Words& words) {
    return {words[0], words[1], {words[2], words[3]}, {words[4], words[5]}};
  }
};

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_CHECKSUM_H_
