#ifndef ISOFEED_SRC_FORMATS_WEBDATASET_WEBDATASET_INDEX_H_
#define ISOFEED_SRC_FORMATS_WEBDATASET_WEBDATASET_INDEX_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "src/store/progress.h"
#include "src/store/words.h"

namespace isofeed::internal {

// "a.b/c.seg.PNG" has the key "a.b/c" and the field "seg.PNG".
struct SamplePath {
  std::string_view key;
  std::string_view field;
};

// Empty for a path that is no part of a sample.
std::optional<SamplePath> SplitSamplePath(std::string_view path);

// How many samples have the key of an earlier one and none of its fields, as
// happens in an archive that is not sorted. It reads every header.
absl::StatusOr<uint64_t> CountSplitSamples(const File& file);

// Where the samples of one tar file lie.
// The words are the counts of samples, members and fields; for each sample and
// once more for the end, its offset and first member; for each member, its
// content's offset, and its size plus its field times 2^32; each field's count
// of samples; and the fields' names, each ending in NUL.
class SampleIndex {
 public:
  // The content of one member.
  struct Range {
    uint64_t offset;
    uint64_t size;
  };

  static absl::StatusOr<IndexWords> Build(const File& file, Progress& progress);

  explicit SampleIndex(Words words);

  const FilePtr& file() const { return words_.file(); }

  uint64_t samples() const { return samples_; }
  // In lower case, in the order of their first use.
  const std::vector<std::string>& fields() const { return fields_; }
  uint64_t SamplesWith(size_t field) const {
    return words_[counts_at() + field];
  }

  // Of the first header of the sample's first member.
  uint64_t OffsetOf(uint64_t sample) const {
    return words_[kHeaderWords + 2 * sample];
  }

  std::optional<Range> Find(uint64_t sample, size_t field) const {
    const auto [first_member, next_offset, end_member] =
        words_.Several<3>(kHeaderWords + 2 * sample + 1);
    for (uint64_t i = first_member; i < end_member; ++i) {
      const auto [offset, field_and_size] =
          words_.Several<2>(members_at() + 2 * i);
      if (field_and_size >> 32 == field)
        return Range{offset, field_and_size & UINT32_MAX};
    }
    return std::nullopt;
  }

 private:
  // The counts of samples, members and fields.
  static constexpr size_t kHeaderWords = 3;

  size_t members_at() const { return kHeaderWords + 2 * (samples() + 1); }
  size_t counts_at() const { return members_at() + 2 * words_[1]; }

  Words words_;
  uint64_t samples_;
  std::vector<std::string> fields_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_WEBDATASET_WEBDATASET_INDEX_H_
