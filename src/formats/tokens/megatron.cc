#include "src/formats/tokens/megatron.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "src/base/interrupt.h"
#include "src/base/status.h"
#include "src/formats/tokens/megatron_header.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

constexpr uint64_t kMegatronValuesAtOnce = 1 << 15;

template <typename... Parts>
absl::Status DamagedMegatron(const File& idx, const Parts&... what) {
  return Damaged(idx.name(), ": is damaged: ", what...,
                 "; copy or write it again");
}

// The next block of an array of `count` values that starts at `offset`.
template <typename T>
absl::Status ReadStoredBlock(const File& file, uint64_t offset, uint64_t count,
                             uint64_t first, std::vector<T>& block) {
  ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
  block.resize(std::min(kMegatronValuesAtOnce, count - first));
  return file.ReadAt(offset + first * sizeof(T), block.size() * sizeof(T),
                     block.data());
}

// Checks that the sequences lie end to end, and returns the longest's bytes.
absl::StatusOr<uint64_t> CheckSequences(const File& idx,
                                        const MegatronHeader& header) {
  const uint64_t width = SizeOf(header.dtype);
  std::vector<uint32_t> lengths;
  std::vector<uint64_t> offsets;
  uint64_t end = 0;
  uint32_t longest = 0;
  for (uint64_t first = 0; first < header.sequences; first += lengths.size()) {
    ISOFEED_RETURN_IF_ERROR(ReadStoredBlock(idx, header.lengths_at,
                                            header.sequences, first, lengths));
    ISOFEED_RETURN_IF_ERROR(ReadStoredBlock(idx, header.offsets_at(),
                                            header.sequences, first, offsets));
    for (size_t i = 0; i < lengths.size(); ++i) {
      if (offsets[i] != end)
        return DamagedMegatron(idx, "sequence ", first + i, " starts at ",
                               offsets[i], ", but those before it end at ",
                               end);
      end = SaturatingSum(end, lengths[i] * width);
      longest = std::max(longest, lengths[i]);
    }
  }
  return longest * width;
}

// Checks the list of documents, and returns whether each is one sequence.
absl::StatusOr<bool> CheckBoundaries(const File& idx,
                                     const MegatronHeader& header) {
  if (header.boundaries == 0) return true;
  std::vector<uint64_t> block;
  uint64_t previous = 0;
  bool one_each = true;
  for (uint64_t first = 0; first < header.boundaries; first += block.size()) {
    ISOFEED_RETURN_IF_ERROR(ReadStoredBlock(idx, header.boundaries_at(),
                                            header.boundaries, first, block));
    for (size_t i = 0; i < block.size(); previous = block[i++]) {
      if (block[i] < previous ||
          block[i] > (first + i == 0 ? 0 : header.sequences))
        return DamagedMegatron(idx, "document ", first + i,
                               " starts at sequence ", block[i],
                               ", out of order");
      one_each = one_each && block[i] == first + i;
    }
  }
  if (previous != header.sequences)
    return DamagedMegatron(idx, "its documents cover ", previous, " of ",
                           header.sequences, " sequences");
  return one_each;
}

// Each document's offset in the .bin, and then the end of the last. It is empty
// in the usual case that each document is one sequence, as the .idx itself is
// then the index. So it also records that the .idx has been checked.
absl::StatusOr<IndexWords> IndexMegatron(const File& idx, const File& bin,
                                         const MegatronHeader& header) {
  ISOFEED_ASSIGN_OR_RETURN(const uint64_t longest, CheckSequences(idx, header));
  ISOFEED_ASSIGN_OR_RETURN(const bool one_each, CheckBoundaries(idx, header));
  if (one_each && longest <= kMaxRecordBytes) return IndexWords();

  IndexWords documents(one_each ? header.sequences + 1 : header.boundaries);
  std::iota(documents.begin(), documents.end(), 0);
  if (!one_each)
    ISOFEED_RETURN_IF_ERROR(idx.ReadAt(header.boundaries_at(),
                                       8 * documents.size(), documents.data()));
  std::vector<uint64_t> offsets;
  uint64_t first = 0;
  for (size_t i = 0; i < documents.size(); ++i) {
    const uint64_t sequence = documents[i];
    if (sequence < header.sequences && sequence - first >= offsets.size())
      ISOFEED_RETURN_IF_ERROR(ReadStoredBlock(idx, header.offsets_at(),
                                              header.sequences,
                                              first = sequence, offsets));
    documents[i] =
        sequence < header.sequences ? offsets[sequence - first] : bin.size();
    if (i > 0)
      ISOFEED_RETURN_IF_ERROR(
          CheckRecordBytes(idx.name(), i - 1, documents[i] - documents[i - 1]));
  }
  return documents;
}

class MegatronRecordFile final : public RecordFile {
 public:
  MegatronRecordFile(const FilePtr& idx, const FilePtr& bin,
                     const Feature& feature, const MegatronHeader& header,
                     const Words& documents)
      : RecordFile(
            idx->name(), {feature},
            documents.size() == 0 ? header.sequences : documents.size() - 1,
            {bin}, documents.size() == 0 ? idx : documents.file()),
        idx_(idx),
        bin_(*bin),
        header_(header),
        width_(SizeOf(header.dtype)),
        in_place_(documents.size() == 0) {}

  absl::Status Read(uint64_t record, size_t row, RowSink& sink) const override {
    return PutRange(RangeOf(record), row, 0, sink);
  }

  bool ReadBlock(uint64_t first_record, size_t count, size_t first_row,
                 RowSink& sink) const override {
    IndexWords offsets(count + 1);
    CopyOffsets(first_record, absl::MakeSpan(offsets));
    return PutBlock(count, first_row, 0, sink, [&](size_t i) {
      return ByteRange{&bin_, offsets[i], offsets[i + 1] - offsets[i]};
    });
  }

  void Ranges(uint64_t record, const FeatureSet& /*features*/,
              ReadHints& hints) const override {
    hints.Add(RangeOf(record));
  }

  std::optional<ByteRange> PlaceOf(uint64_t record,
                                   size_t /*feature*/) const override {
    return RangeOf(record);
  }

  void PrefetchIndexEntry(uint64_t record) const override {
    index_file()->Prefetch(IndexEntryAt(record));
  }

  absl::StatusOr<uint64_t> Fingerprint() const override {
    ISOFEED_ASSIGN_OR_RETURN(const uint64_t seed, idx_->Fingerprint());
    return bin_.Fingerprint(seed);
  }

  absl::StatusOr<Stamp> HashOfContent() const override {
    ISOFEED_ASSIGN_OR_RETURN(const Stamp of_idx, idx_->HashOfContent());
    ISOFEED_ASSIGN_OR_RETURN(const Stamp of_bin, bin_.HashOfContent());
    return of_idx.With(of_bin);
  }

  bool CopyLengths(size_t /*feature*/, uint64_t first,
                   absl::Span<uint32_t> out) const override {
    if (in_place_) {
      ThrowIfError(idx_->Copy(header_.lengths_at + 4 * first, 4 * out.size(),
                              out.data()));
    } else {
      Words(index_file())
          .Differences(first, out, [&](uint64_t start, uint64_t end) {
            return (end - start) / width_;
          });
    }
    return true;
  }

  std::optional<uint64_t> SumOfLengths(size_t /*feature*/, uint64_t first,
                                       uint64_t count) const override {
    uint64_t start = 0;
    uint64_t end = 0;
    if (first > 0) CopyOffsets(first, {&start, 1});
    CopyOffsets(first + count, {&end, 1});
    return (end - start) / width_;
  }

 private:
  uint64_t IndexEntryAt(uint64_t record) const {
    return (in_place_ ? header_.offsets_at() : 0) + 8 * record;
  }

  // Those of the documents from `first` on. The one after the last has one too.
  void CopyOffsets(uint64_t first, absl::Span<uint64_t> out) const {
    if (first + out.size() > size()) {
      out.back() = bin_.size();
      out.remove_suffix(1);
    }
    ThrowIfError(
        index_file()->Copy(IndexEntryAt(first), 8 * out.size(), out.data()));
  }

  ByteRange RangeOf(uint64_t record) const {
    uint64_t offsets[2] = {};
    CopyOffsets(record, offsets);
    return {&bin_, offsets[0], offsets[1] - offsets[0]};
  }

  FilePtr idx_;
  const File& bin_;
  MegatronHeader header_;
  uint64_t width_;
  // Whether the offsets are read from the .idx itself.
  bool in_place_;
};

}  // namespace

absl::StatusOr<RecordFilePtr> OpenMegatronDocuments(const FilePtr& idx,
                                                    const FilePtr& bin,
                                                    OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(const MegatronHeader header,
                           ReadMegatronHeader(*idx, *bin));
  ISOFEED_ASSIGN_OR_RETURN(const Words documents,
                           context.store->Index(*idx, "megatron", [&] {
                             return IndexMegatron(*idx, *bin, header);
                           }));
  context.progress().Advance(idx->size());
  return std::make_unique<const MegatronRecordFile>(
      idx, bin,
      Feature{context.feature_name("tokens"), header.dtype, {kVariable}},
      header, documents);
}

Format MegatronFormat() {
  return {.id = FileFormat::kMegatron,
          .name = "megatron",
          .options = kTakesFeature,
          .sniff =
              [](std::string_view head, std::string_view /*name*/) {
                return head.starts_with(kMegatronMagic);
              },
          .open = [](const FilePtr& idx,
                     OpenContext& context) -> absl::StatusOr<RecordFilePtr> {
            ISOFEED_ASSIGN_OR_RETURN(const FilePtr bin, OpenMegatronBin(*idx));
            return OpenMegatronDocuments(idx, bin, context);
          }};
}

}  // namespace isofeed::internal
