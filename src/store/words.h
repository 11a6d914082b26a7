#ifndef ISOFEED_SRC_STORE_WORDS_H_
#define ISOFEED_SRC_STORE_WORDS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "src/base/status.h"
#include "src/store/file.h"

namespace isofeed::internal {

// The 64-bit words of an index or a table, while it is being built.
using IndexWords = std::vector<uint64_t>;

// 64-bit words in a file, which may be on the heap, mapped, or neither. A word
// that cannot be read throws a StatusException.
class Words {
 public:
  Words() : Words(File::FromWords("", {})) {}
  explicit Words(FilePtr file) : file_(std::move(file)) {}

  uint64_t size() const { return file_->size() / 8; }
  const FilePtr& file() const { return file_; }

  // It stays out of line, so that Several is small enough for each record.
  [[gnu::noinline]] void Copy(uint64_t first, absl::Span<uint64_t> out) const {
    const absl::Status status =
        file_->Copy(8 * first, 8 * out.size(), out.data());
    // This is no fault of one record, so it must not be masked.
    if (!status.ok()) throw StatusException(Refused(status.message()));
  }

  template <size_t kCount>
  [[gnu::always_inline]] std::array<uint64_t, kCount> Several(
      uint64_t first) const {
    std::array<uint64_t, kCount> words;
    const std::byte* const data = file_->checked_data();
    if (data != nullptr && first < size() && kCount <= size() - first) {
      std::memcpy(words.data(), data + 8 * first, sizeof(words));
    } else {
      Copy(first, absl::MakeSpan(words));
    }
    return words;
  }

  uint64_t operator[](uint64_t index) const { return Several<1>(index)[0]; }

  IndexWords Range(uint64_t first, uint64_t count) const {
    IndexWords words(count);
    Copy(first, absl::MakeSpan(words));
    return words;
  }

  // Sets out[i] to between(word[first + i], word[first + i + 1]), which is how
  // lengths follow from offsets.
  template <typename Between>
  void Differences(uint64_t first, absl::Span<uint32_t> out,
                   const Between& between) const {
    if (out.size() == 1) {
      const auto [start, end] = Several<2>(first);
      out[0] = between(start, end);
      return;
    }
    const IndexWords words = Range(first, out.size() + 1);
    for (size_t i = 0; i < out.size(); ++i)
      out[i] = between(words[i], words[i + 1]);
  }

 private:
  FilePtr file_;
};

inline std::string_view BytesOfWords(absl::Span<const uint64_t> words) {
  return {reinterpret_cast<const char*>(words.data()), 8 * words.size()};
}

// The last of `count` places whose value is at most `limit`. Requires that
// value(place) never falls, and that value(0) is at most `limit`.
template <typename Value>
uint64_t LastAtMost(uint64_t count, uint64_t limit, const Value& value) {
  uint64_t first = 0;
  // A product in place of a branch spares a wrong guess at every step.
  for (; count > 1; count -= count / 2)
    first +=
        static_cast<uint64_t>(value(first + count / 2) <= limit) * (count / 2);
  return first;
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_WORDS_H_
