#include "src/formats/tokens/megatron_header.h"

#include <algorithm>
#include <cstddef>

#include "src/base/status.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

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
    case 9:
      return DType::kUint32;
    case 10:
      return DType::kUint64;
    default:
      // Forks of Megatron disagree on which float 6 and 7 are.
      return Invalid(idx.name(), ": has the unsupported dtype code ", code,
                     "; write the tokens as integers");
  }
}

// A multimodal index ends with a byte for each sequence, which is 0 for text.
absl::Status CheckOnlyText(const File& idx, uint64_t modes_at, uint64_t count) {
  constexpr uint64_t kModesAtOnce = 1 << 16;
  for (uint64_t first = 0; first < count; first += kModesAtOnce) {
    ISOFEED_ASSIGN_OR_RETURN(
        const std::string modes,
        idx.Read(modes_at + first, std::min(kModesAtOnce, count - first),
                 "the modes"));
    const size_t other = modes.find_first_not_of('\0');
    if (other == std::string::npos) continue;
    return Invalid(
        idx.name(), ": is a multimodal Megatron index, in which sequence ",
        first + other, " has the mode ", static_cast<int>(modes[other]),
        " and so is an image or the like, not tokens; write the text "
        "to a pair of its own");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<MegatronHeader> ReadMegatronHeader(const File& idx,
                                                  const File& bin) {
  // fairseq's header ends here. Megatron's goes on to count the documents.
  constexpr uint64_t kShortHeaderBytes = 26;
  ISOFEED_ASSIGN_OR_RETURN(
      const std::string bytes,
      idx.Read(0, kShortHeaderBytes, "the Megatron header"));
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
  MegatronHeader header = {dtype, LoadLittle<uint64_t>(bytes.data(), 18), 0,
                           kShortHeaderBytes};
  uint64_t array_bytes = SaturatingProduct(header.sequences, 12);
  if (array_bytes != idx.size() - kShortHeaderBytes) {
    ISOFEED_RETURN_IF_ERROR(
        idx.CheckHolds(kShortHeaderBytes, 8, "the Megatron header"));
    ISOFEED_RETURN_IF_ERROR(
        idx.ReadAt(kShortHeaderBytes, 8, &header.boundaries));
    header.lengths_at += 8;
    array_bytes =
        SaturatingSum(array_bytes, SaturatingProduct(header.boundaries, 8));
  }
  ISOFEED_RETURN_IF_ERROR(
      idx.CheckHolds(header.lengths_at, array_bytes, "the Megatron index"));
  if (const uint64_t end = header.lengths_at + array_bytes;
      idx.size() - end == header.sequences)
    ISOFEED_RETURN_IF_ERROR(CheckOnlyText(idx, end, header.sequences));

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
  // GPT-NeoX merges indexes without their documents, and leaves only the first
  // 0.
  if (header.boundaries == 1) {
    uint64_t only = 0;
    ISOFEED_RETURN_IF_ERROR(idx.ReadAt(header.boundaries_at(), 8, &only));
    if (only == 0) header.boundaries = 0;
  }
  return header;
}

std::string MegatronPartnerOf(const std::string& name) {
  if (!name.ends_with(".idx") && !name.ends_with(".bin")) return "";
  return name.substr(0, name.size() - 4) +
         (name.ends_with(".idx") ? ".bin" : ".idx");
}

absl::StatusOr<FilePtr> OpenMegatronBin(const File& idx) {
  if (!idx.path().ends_with(".idx")) {
    return Invalid(
        idx.name(),
        ": a Megatron index must be an uncompressed NAME.idx beside NAME.bin");
  }
  return File::Open(MegatronPartnerOf(idx.path()),
                    MegatronPartnerOf(idx.name()));
}

}  // namespace isofeed::internal
