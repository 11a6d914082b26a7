#ifndef ISOFEED_PIPELINE_CHECKSUM_H_
#define ISOFEED_PIPELINE_CHECKSUM_H_

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"

namespace isofeed {

// A sum of row hashes, kept as two 64-bit words that each wrap around. The
// checksums of different replicas, or of different steps, add up to the
// checksum of the whole. So one all-reduce (a sum of uint64) of the two words
// gives the checksum of a job.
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

  // 32 hex digits, with `high` first.
  std::string ToHex() const;
  static absl::StatusOr<Checksum> FromHex(const std::string& hex);
};

// How much of the delivered data came from one source.
struct SourceTally {
  // The number of its records that were delivered. A record that is cut into
  // parts counts once, in the row where it begins.
  uint64_t records = 0;
  // The total length of those records, if the pipeline packs, unbatches, pads
  // or mixes by length, or reads token windows. Otherwise 0.
  uint64_t tokens = 0;

  SourceTally& operator+=(const SourceTally& other) {
    records += other.records;
    tokens += other.tokens;
    return *this;
  }
  bool operator==(const SourceTally&) const = default;
};

// The counts and checksums of the rows that were delivered. Rows that only pad
// a batch count in no field.
struct Tally {
  // The number of rows, including masked ones.
  uint64_t elements = 0;
  // The number of masked rows. They count in `order` but not in `content`.
  uint64_t masked = 0;
  // A checksum of which records came at which positions. It is zero with
  // Checksums::kNone.
  Checksum order = {};
  // A checksum of which bytes came at which positions. It is zero except with
  // Checksums::kOrderAndContent.
  Checksum content = {};
  // What each source has given, by the source's name. The tally of a whole
  // iterator or job has this, but not that of a batch or of a single replica.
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
  // Does not compare `sources`, which follow from the order.
  bool operator==(const Tally& other) const {
    return ToWords() == other.ToWords();
  }

  // Every field but `sources` as plain integers, for an all-reduce (a wrapping
  // sum) on any transport. A later release may add words, so take their count
  // from size().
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
