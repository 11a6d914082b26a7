#ifndef ISOFEED_TESTS_SUPPORT_DOCUMENTS_H_
#define ISOFEED_TESTS_SUPPORT_DOCUMENTS_H_

#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "isofeed/isofeed.h"

namespace isofeed {

// Records with a "value", which is their number, and "tokens" of given lengths.
// It notes which it has read.
class Documents : public Source {
 public:
  explicit Documents(std::vector<uint32_t> lengths, bool indexed = true)
      : lengths_(std::move(lengths)), indexed_(indexed) {}

  static int32_t Token(uint64_t record, size_t index) {
    return static_cast<int32_t>(record * 10000 + index + 1);
  }

  Schema schema() const override {
    return {{"value", DType::kInt64, {}},
            {"tokens", DType::kInt32, {kVariable}}};
  }
  uint64_t size() const override { return lengths_.size(); }
  std::string version() const override { return version_text; }

  std::optional<uint64_t> Length(size_t /*feature*/,
                                 uint64_t record) const override {
    return indexed_ ? std::optional<uint64_t>(lengths_[record]) : std::nullopt;
  }

  absl::Status Read(absl::Span<const uint64_t> records,
                    absl::Span<RowWriter> rows) const override {
    for (size_t i = 0; i < records.size(); ++i) {
      if (damaged.contains(records[i]))
        return absl::DataLossError("it is damaged");
      rows[i].Write<int64_t>(0)[0] = static_cast<int64_t>(records[i]);
      const auto tokens = rows[i].Write<int32_t>(1, lengths_[records[i]]);
      for (size_t t = 0; t < tokens.size(); ++t)
        tokens[t] = Token(records[i], t);
    }
    const std::lock_guard lock(mutex_);
    reads_.insert(records.begin(), records.end());
    return absl::OkStatus();
  }

  // Those since the last call.
  std::multiset<uint64_t> TakeReads() const {
    const std::lock_guard lock(mutex_);
    return std::exchange(reads_, {});
  }

  std::string version_text;
  std::set<uint64_t> damaged;

 private:
  std::vector<uint32_t> lengths_;
  bool indexed_;
  mutable std::mutex mutex_;
  mutable std::multiset<uint64_t> reads_;
};

inline std::vector<uint32_t> RandomLengths(size_t count, uint32_t longest,
                                           uint64_t key = 1) {
  Rng rng(key);
  std::vector<uint32_t> lengths(count);
  for (uint32_t& length : lengths) length = rng.Below(longest + 1);
  return lengths;
}

// Replaces "value" by a random number.
inline Dataset WithNoise(const Dataset& dataset,
                         const std::string& name = "noise") {
  return dataset.Map(name, {{"value"}, {{"value", DType::kInt64, {}}}},
                     [](const Row& /*in*/, RowWriter& out, Rng& rng) {
                       out.Write<int64_t>(0)[0] =
                           static_cast<int64_t>(rng.Bits64());
                       return absl::OkStatus();
                     });
}

}  // namespace isofeed

#endif  // ISOFEED_TESTS_SUPPORT_DOCUMENTS_H_
