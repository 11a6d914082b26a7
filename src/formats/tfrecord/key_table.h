#ifndef ISOFEED_SRC_FORMATS_TFRECORD_KEY_TABLE_H_
#define ISOFEED_SRC_FORMATS_TFRECORD_KEY_TABLE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "src/store/bytes.h"

namespace isofeed::internal {

// Numbers a fixed set of strings. It is asked for every feature of every
// Example, so it finds a short key with no call and no loop over its bytes.
class KeyTable {
 public:
  static constexpr size_t kAbsent = SIZE_MAX;

  size_t size() const { return keys_.size(); }

  // Returns the key's number. They count from 0.
  size_t Add(const std::string& key) {
    if (const size_t known = Find(key); known != kAbsent) return known;
    keys_.push_back(key);
    if (4 * keys_.size() > slots_.size()) {
      slots_.assign(2 * slots_.size(), {});
      for (size_t i = 0; i + 1 < keys_.size(); ++i) Place(i);
    }
    Place(keys_.size() - 1);
    return keys_.size() - 1;
  }

  [[gnu::always_inline]] size_t Find(std::string_view key) const {
    const uint64_t digest = Digest(key);
    for (size_t at = Home(digest);; at = After(at)) {
      const Slot& slot = slots_[at];
      if (slot.number == kAbsent ||
          (slot.digest == digest && slot.size == key.size() &&
           (key.size() <= 8 || keys_[slot.number] == key))) {
        return slot.number;
      }
    }
  }

 private:
  static constexpr uint64_t kMixer = 0x9E3779B97F4A7C15;

  struct alignas(32) Slot {
    uint64_t digest = 0;
    size_t size = 0;
    size_t number = kAbsent;
  };

  // Keys of one size up to 8 bytes never share one.
  [[gnu::always_inline]] static uint64_t Digest(std::string_view key) {
    const size_t size = key.size();
    const char* bytes = key.data();
    uint64_t digest = 0;
    if (size > 8) {
      for (size_t at = 0; at + 8 < size; at += 8)
        digest = (digest ^ LoadLittle<uint64_t>(bytes, at)) * kMixer;
      return digest ^ LoadLittle<uint64_t>(bytes, size - 8);
    }
    if (size >= 4)
      return uint64_t{LoadLittle<uint32_t>(bytes)} << 32 |
             LoadLittle<uint32_t>(bytes, size - 4);
    for (const char byte : key)
      digest = digest << 8 | static_cast<uint8_t>(byte);
    return digest;
  }

  size_t Home(uint64_t digest) const {
    return (digest ^ digest >> 32) * kMixer >> 40 & (slots_.size() - 1);
  }
  size_t After(size_t at) const { return (at + 1) & (slots_.size() - 1); }

  void Place(size_t number) {
    const uint64_t digest = Digest(keys_[number]);
    size_t at = Home(digest);
    while (slots_[at].number != kAbsent) at = After(at);
    slots_[at] = {digest, keys_[number].size(), number};
  }

  std::vector<std::string> keys_;
  // A power of two of them, at most a quarter in use.
  std::vector<Slot> slots_ = std::vector<Slot>(16);
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TFRECORD_KEY_TABLE_H_
