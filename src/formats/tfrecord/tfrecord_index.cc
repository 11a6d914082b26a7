#include "src/formats/tfrecord/tfrecord_index.h"

#include <isa-l/crc.h>

#include <bit>

#include "src/base/log.h"
#include "src/base/status.h"
#include "src/formats/common/record_file.h"
#include "src/store/bytes.h"
#include "src/store/scanner.h"

namespace isofeed::internal {

namespace {

constexpr uint32_t kCrcStart = 0xFFFFFFFF;

uint32_t ExtendCrc(uint32_t state, std::string_view bytes) {
  return crc32_iscsi(
      reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())),
      static_cast<int>(bytes.size()), state);
}

uint32_t MaskCrc(uint32_t state) { return std::rotr(~state, 15) + 0xA282EAD8; }

uint32_t MaskedCrc(std::string_view bytes) {
  return MaskCrc(ExtendCrc(kCrcStart, bytes));
}

// Finds where the records go on after a header that fails its checksum.
class TfRecordRepair {
 public:
  TfRecordRepair(const File& file, Scanner& scanner)
      : file_(file), scanner_(scanner) {}

  absl::StatusOr<uint64_t> EndOf(uint64_t record, uint64_t offset,
                                 std::string_view header) {
    const auto length = LoadLittle<uint64_t>(header.data());
    const auto length_crc = LoadLittle<uint32_t>(header.data(), 8);
    ISOFEED_ASSIGN_OR_RETURN(const bool length_is_right,
                             PayloadIsWhole(offset, length));
    if (length_is_right) return offset + kTfRecordFrameBytes + length;

    ISOFEED_ASSIGN_OR_RETURN(const uint64_t end,
                             NextRecord(offset + kTfRecordFrameBytes));
    const uint64_t span = end - offset - kTfRecordFrameBytes;
    ISOFEED_ASSIGN_OR_RETURN(const bool span_is_right,
                             PayloadIsWhole(offset, span));
    if (span_is_right || span == length ||
        MaskedCrc(BytesOf(span)) == length_crc)
      return end;
    if (end == file_.size() || span > kMaxRecordBytes) {
      return Damaged(
          file_.name(), ": record ", record, " at offset ", offset,
          ": its length fails its checksum, and no whole record follows; ",
          record == 0 ? "check that the file is a TFRecord"
                      : "copy or write the file again");
    }
    LogWarning(absl::StrCat(file_.name(), ": the ", end - offset,
                            " bytes at offset ", offset,
                            " are damaged. They count as record ", record,
                            ", but may have held several"));
    return end;
  }

 private:
  // Whether a payload of this length would pass its checksum. It may cost a
  // read of that length, so a budget keeps a hostile file from taking hours.
  absl::StatusOr<bool> PayloadIsWhole(uint64_t offset, uint64_t length) {
    if (length > kMaxRecordBytes ||
        offset + kTfRecordFrameBytes + length > file_.size() ||
        checked_bytes_ > 4 * file_.size())
      return false;
    checked_bytes_ += length;
    const uint64_t end = offset + kTfRecordHeaderBytes + length;
    uint32_t state = kCrcStart;
    std::string_view bytes;
    for (uint64_t at = end - length; at < end; at += bytes.size()) {
      ISOFEED_RETURN_IF_ERROR(scanner_.Peek(at, 1, "a record", bytes));
      state = ExtendCrc(state, bytes.substr(0, end - at));
    }
    ISOFEED_RETURN_IF_ERROR(scanner_.Peek(end, 4, "a record", bytes));
    return MaskCrc(state) == LoadLittle<uint32_t>(bytes.data());
  }

  // The first valid header from `offset` on, or the file's end.
  absl::StatusOr<uint64_t> NextRecord(uint64_t offset) {
    const uint64_t stop = offset + kMaxRecordBytes;
    std::string_view bytes;
    while (offset + kTfRecordFrameBytes <= file_.size() && offset <= stop) {
      ISOFEED_RETURN_IF_ERROR(
          scanner_.Peek(offset, kTfRecordFrameBytes, "a record", bytes));
      for (; bytes.size() >= kTfRecordFrameBytes;
           bytes.remove_prefix(1), ++offset) {
        // The first two tests spare most checksums, also in runs of zeros.
        if (LoadLittle<uint64_t>(bytes.data()) < file_.size() - offset &&
            LoadLittle<uint32_t>(bytes.data(), 8) != 0 &&
            LooksLikeTfRecord(bytes))
          return offset;
      }
    }
    return file_.size();
  }

  const File& file_;
  Scanner& scanner_;
  uint64_t checked_bytes_ = 0;
};

}  // namespace

bool LooksLikeTfRecord(std::string_view head) {
  return head.size() >= kTfRecordHeaderBytes &&
         MaskedCrc(head.substr(0, 8)) == LoadLittle<uint32_t>(head.data(), 8);
}

absl::Status CheckTfRecord(std::string_view record) {
  const size_t length = record.size() - kTfRecordFrameBytes;
  if (LoadLittle<uint64_t>(record.data()) != length ||
      !LooksLikeTfRecord(record))
    return Damaged(
        "its length fails its checksum; copy or write the file again");
  if (MaskedCrc(record.substr(kTfRecordHeaderBytes, length)) !=
      LoadLittle<uint32_t>(record.data(), record.size() - 4))
    return Damaged(
        "its payload fails its checksum; copy or write the file again");
  return absl::OkStatus();
}

absl::StatusOr<IndexWords> IndexTfRecord(const File& file, Progress& progress) {
  Scanner scanner(file, progress);
  TfRecordRepair repair(file, scanner);
  IndexWords offsets;
  std::string_view header;
  for (uint64_t offset = 0; offset < file.size();) {
    const uint64_t record = offsets.size();
    offsets.push_back(offset);
    ISOFEED_RETURN_IF_ERROR(
        scanner.Peek(offset, kTfRecordFrameBytes, "a record", header));
    if (!LooksLikeTfRecord(header)) {
      ISOFEED_ASSIGN_OR_RETURN(offset, repair.EndOf(record, offset, header));
      continue;
    }
    const auto length = LoadLittle<uint64_t>(header.data());
    if (length >
        std::min(kMaxRecordBytes, file.size() - offset - kTfRecordFrameBytes)) {
      ISOFEED_RETURN_IF_ERROR(
          file.CheckHolds(offset, SaturatingSum(length, kTfRecordFrameBytes),
                          absl::StrCat("record ", record).c_str()));
      return CheckRecordBytes(file.name(), record, length);
    }
    offset += kTfRecordFrameBytes + length;
  }
  offsets.push_back(file.size());
  return offsets;
}

}  // namespace isofeed::internal
