#include "src/formats/tokens/megatron.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "src/base/status.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

std::string WithExtension(const std::string& name, const char* extension) {
  return name.substr(0, name.size() - 4) + extension;
}

struct MegatronHeader {
  static constexpr uint64_t kBytes = 34;

  uint64_t offsets_at() const { return kBytes + 4 * sequences; }
  uint64_t boundaries_at() const { return kBytes + 12 * sequences; }

  DType dtype;
  uint64_t sequences;
  uint64_t boundaries;
};

absl::StatusOr<DType> MegatronType(const File& idx, int code) {
  switch (code) {
    case 1:
      return DType::kUint8;
    case 2:
      return DType::kInt8;
    case 3:
      return DType::kInt16;
    case 4:
      return DType::kInt32;
    case 5:
      return DType::kInt64;
    case 8:
      return DType::kUint16;
    default:
      // Forks of Megatron disagree on which float 6 and 7 are.
      return Invalid(idx.name(), ": has the unsupported dtype code ", code,
                     "; write the tokens as integers");
  }
}

absl::StatusOr<MegatronHeader> ReadMegatronHeader(const File& idx,
                                                  const File& bin) {
  ISOFEED_ASSIGN_OR_RETURN(
      const std::string bytes,
      idx.Read(0, MegatronHeader::kBytes, "the Megatron header"));
  if (!bytes.starts_with(kMegatronMagic)) {
    return Invalid(idx.name(),
                   ": is not a Megatron .idx file; check `paths` and `format`");
  }
  if (const auto version = LoadLittle<uint64_t>(bytes.data(), 9);
      version != 1) {
    return Invalid(idx.name(), ": has Megatron version ", version,
                   "; write it as version 1");
  }
  ISOFEED_ASSIGN_OR_RETURN(const DType dtype,
                           MegatronType(idx, static_cast<uint8_t>(bytes[17])));
  const MegatronHeader header = {dtype, LoadLittle<uint64_t>(bytes.data(), 18),
                                 LoadLittle<uint64_t>(bytes.data(), 26)};
  ISOFEED_RETURN_IF_ERROR(
      idx.CheckHolds(MegatronHeader::kBytes,
                     SaturatingSum(SaturatingProduct(header.sequences, 12),
                                   SaturatingProduct(header.boundaries, 8)),
                     "the Megatron index"));

  uint64_t end = 0;
  if (header.sequences > 0) {
    uint32_t length = 0;
    ISOFEED_RETURN_IF_ERROR(idx.ReadAt(header.offsets_at() - 4, 4, &length));
    ISOFEED_RETURN_IF_ERROR(idx.ReadAt(header.boundaries_at() - 8, 8, &end));
    end = SaturatingSum(end, length * SizeOf(dtype));
  }
  if (end != bin.size()) {
    return Damaged(
        bin.name(), ": has ", bin.size(), " bytes, but ", idx.name(),
        " describes ", end,
        "; one is truncated or they are not a pair, so copy both again");
  }
  return header;
}

// Calls visit(i, value) for each value of an array in a file, in order.
template <typename T, typename Visit>
absl::Status ForEachStored(const File& file, uint64_t offset, uint64_t count,
                           const Visit& visit) {
  std::vector<T> block(std::min<uint64_t>(count, 1 << 16));
  for (uint64_t first = 0; first < count; first += block.size()) {
    const size_t size = std::min<uint64_t>(block.size(), count - first);
    ISOFEED_RETURN_IF_ERROR(file.ReadAt(offset + first * sizeof(T),
                                        size * sizeof(T), block.data()));
    for (size_t i = 0; i < size; ++i)
      ISOFEED_RETURN_IF_ERROR(visit(first + i, block[i]));
  }
  return absl::OkStatus();
}

// Each document's offset in the .bin, and then the end of the last.
absl::StatusOr<IndexWords> IndexMegatron(const File& idx,
                                         const MegatronHeader& header) {
  const auto damaged = [&](const auto&... what) {
    return Damaged(idx.name(), ": is damaged: ", what...,
                   "; copy or write it again");
  };
  IndexWords offsets(header.sequences + 1);
  ISOFEED_RETURN_IF_ERROR(ForEachStored<uint32_t>(
      idx, MegatronHeader::kBytes, header.sequences,
      [&](uint64_t i, uint32_t length) {
        offsets[i + 1] =
            SaturatingSum(offsets[i], length * SizeOf(header.dtype));
        return absl::OkStatus();
      }));
  ISOFEED_RETURN_IF_ERROR(ForEachStored<uint64_t>(
      idx, header.offsets_at(), header.sequences,
      [&](uint64_t i, uint64_t offset) {
        if (offset == offsets[i]) return absl::OkStatus();
        return damaged("sequence ", i, " starts at ", offset,
                       ", but those before it end at ", offsets[i]);
      }));

  IndexWords documents;
  documents.reserve(header.boundaries);
  uint64_t previous = 0;
  ISOFEED_RETURN_IF_ERROR(ForEachStored<uint64_t>(
      idx, header.boundaries_at(), header.boundaries,
      [&](uint64_t i, uint64_t boundary) {
        if (boundary < previous || boundary > (i == 0 ? 0 : header.sequences)) {
          return damaged("document ", i, " starts at sequence ", boundary,
                         ", out of order");
        }
        previous = boundary;
        documents.push_back(offsets[boundary]);
        return absl::OkStatus();
      }));
  if (previous != header.sequences) {
    return damaged("its documents cover ", previous, " of ", header.sequences,
                   " sequences");
  }
  if (documents.empty()) documents = {0};
  for (size_t i = 1; i < documents.size(); ++i) {
    if (documents[i] - documents[i - 1] > kMaxRecordBytes) {
      return CheckRecordBytes(idx.name(), i - 1,
                              documents[i] - documents[i - 1]);
    }
  }
  return documents;
}

class MegatronShard final : public FileShard {
 public:
  MegatronShard(FilePtr idx, const FilePtr& bin, const Feature& feature,
                IndexWords offsets)
      : FileShard(idx->name(), {feature}, offsets.size() - 1, {bin}),
        idx_(std::move(idx)),
        bin_(*bin),
        offsets_(std::move(offsets)) {}

  absl::Status Read(uint64_t record, size_t row, RowSink& sink) const override {
    return PutRange(bin_, offsets_[record], BytesIn(record), row, 0, sink);
  }

  void Hint(uint64_t record, ReadHints& hints) const override {
    hints.Add(bin_, offsets_[record], BytesIn(record));
  }

  absl::StatusOr<uint64_t> Fingerprint() const override {
    ISOFEED_ASSIGN_OR_RETURN(const uint64_t seed, idx_->Fingerprint());
    return bin_.Fingerprint(seed);
  }

  bool AppendLengths(size_t /*feature*/,
                     std::vector<uint32_t>& lengths) const override {
    const size_t width = SizeOf(schema()[0].dtype);
    for (uint64_t i = 0; i < size(); ++i) lengths.push_back(BytesIn(i) / width);
    return true;
  }

 private:
  uint64_t BytesIn(uint64_t record) const {
    return offsets_[record + 1] - offsets_[record];
  }

  FilePtr idx_;
  const File& bin_;
  IndexWords offsets_;
};

}  // namespace

std::optional<FoundPath> MegatronIndexOf(const FoundPath& bin) {
  if (!bin.name.ends_with(".bin")) return std::nullopt;
  FoundPath found = {WithExtension(bin.path, ".idx"),
                     WithExtension(bin.name, ".idx"), bin.subfolder};
  const absl::StatusOr<FilePtr> idx = File::Open(found.path, found.name);
  if (!idx.ok() || !(*idx)->Head().value_or("").starts_with(kMegatronMagic))
    return std::nullopt;
  return found;
}

absl::StatusOr<FilePtr> OpenMegatronBin(const File& idx) {
  if (!idx.path().ends_with(".idx")) {
    return Invalid(
        idx.name(),
        ": a Megatron index must be an uncompressed NAME.idx beside NAME.bin");
  }
  return File::Open(WithExtension(idx.path(), ".bin"),
                    WithExtension(idx.name(), ".bin"));
}

absl::StatusOr<DType> MegatronTokenType(const File& idx, const File& bin) {
  ISOFEED_ASSIGN_OR_RETURN(const MegatronHeader header,
                           ReadMegatronHeader(idx, bin));
  return header.dtype;
}

absl::StatusOr<ShardPtr> OpenMegatronDocuments(const FilePtr& idx,
                                               const FilePtr& bin,
                                               OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(const MegatronHeader header,
                           ReadMegatronHeader(*idx, *bin));
  ISOFEED_ASSIGN_OR_RETURN(IndexWords offsets, IndexMegatron(*idx, header));
  context.progress.Advance(idx->size());
  return std::make_unique<const MegatronShard>(
      idx, bin,
      Feature{context.feature_name("tokens"), header.dtype, {kVariable}},
      std::move(offsets));
}

}  // namespace isofeed::internal
