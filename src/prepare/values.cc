#include "src/prepare/values.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "src/base/interrupt.h"

namespace isofeed::internal {

namespace {

// The words of a part's summary.
enum ValuesSummary { kSum, kMax, kPartHash, kBitsEach };

class PlainValues final : public RecordValues {
 public:
  explicit PlainValues(std::vector<uint32_t> values)
      : values_(std::move(values)) {
    size_ = values_.size();
    plain_ = values_.data();
    for (const uint32_t value : values_) {
      sum_ += value;
      max_ = std::max(max_, value);
    }
  }

  void Copy(uint64_t first, absl::Span<uint32_t> out) const override {
    std::copy_n(plain_ + first, out.size(), out.begin());
  }

  uint64_t HashOfFirst(uint64_t count, uint64_t seed) const override {
    return XXH3_64bits_withSeed(plain_, count * sizeof(uint32_t), seed);
  }

 private:
  std::vector<uint32_t> values_;
};

// Values of which only each part's summary is in memory.
class SummarisedValues : public RecordValues {
 public:
  uint64_t HashOfFirst(uint64_t count, uint64_t seed) const final {
    constexpr uint64_t kMostRecordsHashedWhole = uint64_t{1} << 31;
    if (count > kMostRecordsHashedWhole) {
      for (size_t part = 0;
           part < pass_->parts().size() && pass_->parts()[part].end <= count;
           ++part)
        seed = XXH3_64bits_withSeed(&pass_->summary(part)[kPartHash], 8, seed);
      return seed;
    }
    const auto build = [&] { return IndexWords{HashWhole(count, seed)}; };
    if (pass_->store() == nullptr || count < size_) return build()[0];
    const absl::StatusOr<Words> stored = pass_->store()->FindOrBuild(
        {pass_->stamp().With(seed), "hash", "a table"}, build);
    ThrowIfError(stored.status());
    return (*stored)[0];
  }

 protected:
  explicit SummarisedValues(PassResultPtr pass) : pass_(std::move(pass)) {
    for (size_t part = 0; part < pass_->parts().size(); ++part) {
      size_ = pass_->parts()[part].end;
      sum_ += pass_->summary(part)[kSum];
      max_ = std::max<uint32_t>(max_, pass_->summary(part)[kMax]);
    }
  }

  PassResultPtr pass_;

 private:
  uint64_t HashWhole(uint64_t count, uint64_t seed) const {
    const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(
        XXH3_createState(), XXH3_freeState);
    if (state == nullptr) throw std::bad_alloc();
    XXH3_64bits_reset_withSeed(state.get(), seed);
    std::vector<uint32_t> block;
    for (uint64_t first = 0; first < count; first += block.size()) {
      ThrowIfError(CheckInterrupt());
      block.resize(std::min<uint64_t>(count - first, 1 << 16));
      Copy(first, absl::MakeSpan(block));
      XXH3_64bits_update(state.get(), block.data(),
                         block.size() * sizeof(uint32_t));
    }
    return XXH3_64bits_digest(state.get());
  }
};

class PackedValues final : public SummarisedValues {
 public:
  explicit PackedValues(PassResultPtr pass)
      : SummarisedValues(std::move(pass)) {}

  void Copy(uint64_t first, absl::Span<uint32_t> out) const override {
    while (!out.empty()) {
      const size_t part = pass_->PartAt(first);
      const auto own = out.subspan(0, pass_->parts()[part].end - first);
      Unpack(part, first - pass_->parts()[part].begin, own);
      out.remove_prefix(own.size());
      first += own.size();
    }
  }

 private:
  void Unpack(size_t part, uint64_t first, absl::Span<uint32_t> out) const {
    const uint64_t bits = pass_->summary(part)[kBitsEach];
    if (bits == 0) return std::fill(out.begin(), out.end(), 0);
    const uint64_t mask = (uint64_t{1} << bits) - 1;
    const Words& stored = pass_->words(part);
    if (out.size() == 1) {
      out[0] = stored[first * bits / 64] >> (first * bits % 64) & mask;
      return;
    }
    uint64_t bit = first * bits % 64;
    const IndexWords words =
        stored.Range(first * bits / 64, (bit + out.size() * bits + 63) / 64);
    for (uint32_t& value : out) {
      value = words[bit / 64] >> (bit % 64) & mask;
      bit += bits;
    }
  }
};

// A binary search among the parts' sums, and then in one file's offsets.
class IndexTotals final : public RunningTotals {
 public:
  IndexTotals(RecordSourcePtr source, size_t feature, PassResultPtr pass)
      : source_(std::move(source)), feature_(feature), pass_(std::move(pass)) {
    for (size_t part = 0; part < pass_->parts().size(); ++part)
      before_.push_back(before_.back() + pass_->summary(part)[kSum]);
  }

  uint64_t total() const override { return before_.back(); }

  Mark Find(uint64_t element) const override {
    const size_t index = LastAtMost(before_.size() - 1, element,
                                    [&](size_t i) { return before_[i]; });
    const PassPart& part = pass_->parts()[index];
    const auto before = [&](uint64_t count) {
      return before_[index] +
             *source_->lengths()->SumOfLengths(feature_, part.begin, count);
    };
    const uint64_t count = LastAtMost(part.end - part.begin, element, before);
    return {part.begin + count, before(count)};
  }

 private:
  RecordSourcePtr source_;
  size_t feature_;
  PassResultPtr pass_;
  std::vector<uint64_t> before_ = {0};
};

class IndexedLengths final : public SummarisedValues {
 public:
  IndexedLengths(RecordSourcePtr source, size_t feature, PassResultPtr pass)
      : SummarisedValues(std::move(pass)),
        source_(std::move(source)),
        feature_(feature) {}

  void Copy(uint64_t first, absl::Span<uint32_t> out) const override {
    source_->lengths()->CopyLengths(feature_, first, out);
  }

  std::shared_ptr<const RunningTotals> Totals() const override {
    if (size_ == 0 ||
        !source_->lengths()->SumOfLengths(feature_, 0, 0).has_value())
      return nullptr;
    return std::make_shared<IndexTotals>(source_, feature_, pass_);
  }

 private:
  RecordSourcePtr source_;
  size_t feature_;
};

}  // namespace

std::vector<PassPart> PartsOfSource(const RecordSource& source,
                                    const Stamp& method, bool positional) {
  std::vector<PassPart> parts;
  uint64_t begin = 0;
  for (const SourcePart& file : source.identity().parts()) {
    AppendParts(
        begin, begin + file.records,
        method.With(file.stamp.value_or(Stamp())).With(positional ? begin : 0),
        parts);
    begin += file.records;
  }
  return parts;
}

ValuesPtr MakePlainValues(std::vector<uint32_t> values) {
  return std::make_shared<PlainValues>(std::move(values));
}

ValuesPtr Flattened(const RecordValues& values) {
  std::vector<uint32_t> all(values.size());
  values.Copy(0, absl::MakeSpan(all));
  return MakePlainValues(std::move(all));
}

PartResult PackValues(absl::Span<const uint32_t> values) {
  uint64_t sum = 0;
  uint32_t max = 0;
  for (const uint32_t value : values) {
    sum += value;
    max = std::max(max, value);
  }
  // With a power of two, no value spans two words.
  const uint64_t bits =
      max == 0 ? 0 : std::bit_ceil(static_cast<uint64_t>(std::bit_width(max)));
  PartResult result = {
      IndexWords((values.size() * bits + 63) / 64),
      {sum, max,
       max == 0 ? 0
                : XXH3_64bits(values.data(), values.size() * sizeof(uint32_t)),
       bits}};
  for (size_t i = 0; bits > 0 && i < values.size(); ++i)
    result.words[i * bits / 64] |= uint64_t{values[i]} << (i * bits % 64);
  return result;
}

ValuesPtr MakePackedValues(PassResultPtr packed) {
  return std::make_shared<PackedValues>(std::move(packed));
}

ValuesPtr MakeIndexedLengths(RecordSourcePtr source, size_t feature,
                             PassResultPtr summaries) {
  return std::make_shared<IndexedLengths>(std::move(source), feature,
                                          std::move(summaries));
}

}  // namespace isofeed::internal
