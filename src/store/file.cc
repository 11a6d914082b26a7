#include "src/store/file.h"

#include <xxhash.h>

#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "src/base/interrupt.h"
#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/store/block_sums.h"
#include "src/store/bytes.h"
#include "src/store/fetch/remote_file.h"

namespace isofeed::internal {

namespace {

// Calls visit(bytes) for the whole of a file, a piece at a time.
template <typename Visit>
absl::Status ForEachPieceOf(const File& file, const Visit& visit) {
  constexpr uint64_t kPieceBytes = 64 * kSumBlockBytes;
  std::string piece;
  for (uint64_t offset = 0; offset < file.size(); offset += piece.size()) {
    ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
    piece.resize(std::min(kPieceBytes, file.size() - offset));
    ISOFEED_RETURN_IF_ERROR(file.ReadAt(offset, piece.size(), piece.data()));
    visit(piece);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<FileStatus> StatusOfFile(const std::string& path,
                                        const std::string& name) {
  FileSystem& file_system = FileSystemOf(path);
  if (file_system.is_remote()) NoteWaitForNetwork();
  absl::StatusOr<FileStatus> status = file_system.Stat(path);
  if (status.ok()) return status;
  absl::string_view message = status.status().message();
  if (!absl::ConsumePrefix(&message, path) && file_system.is_remote())
    absl::ConsumePrefix(&message, NormalRemotePath(path));
  return absl::Status(status.status().code(), absl::StrCat(name, message));
}

absl::StatusOr<FilePtr> File::Open(std::string path, std::string name) {
  ISOFEED_ASSIGN_OR_RETURN(const FileStatus status, StatusOfFile(path, name));
  return Open({std::move(path), std::move(name), status});
}

absl::StatusOr<FilePtr> File::Open(FileVersion version) {
  if (version.status.kind != FileStatus::Kind::kFile) {
    return Invalid(version.name,
                   ": is not a regular file, so it has no random access; "
                   "save its content to a file");
  }
  FilePtr file(new File(version));
  FileSystem& file_system = FileSystemOf(file->path());
  file->is_remote_ = file_system.is_remote();
  if (file->is_remote_) {
    ISOFEED_ASSIGN_OR_RETURN(
        file->raw_, OpenThroughFetcher(file_system, std::move(version)));
  } else {
    file->raw_ = file_system.Open(std::move(version));
  }
  return file;
}

FilePtr File::FromBytes(std::string name, std::string_view bytes) {
  std::vector<uint64_t> words(bytes.size() / 8 + 1);
  bytes.copy(reinterpret_cast<char*>(words.data()), bytes.size());
  FilePtr file = FromWords(std::move(name), std::move(words));
  file->size_ = bytes.size();
  return file;
}

FilePtr File::FromWords(std::string name, std::vector<uint64_t> words) {
  FilePtr file(new File({"", std::move(name), {.size = 8 * words.size()}}));
  file->owned_ = std::move(words);
  if (file->owned_.empty()) file->owned_.push_back(0);
  file->owned_.shrink_to_fit();
  file->data_ = reinterpret_cast<const std::byte*>(file->owned_.data());
  return file;
}

absl::Status File::CheckAll() {
  if (sums_ == nullptr) return absl::OkStatus();
  ISOFEED_RETURN_IF_ERROR(ForEachPieceOf(*this, [](std::string_view) {}));
  sums_ = nullptr;
  return absl::OkStatus();
}

void File::Map() {
  if (data_ != nullptr || size_ == 0) return;
  mapping_ = raw_->Map();
  if (mapping_ == nullptr) return;
  data_ = mapping_->data();
  if (sums_ != nullptr)
    checked_blocks_ =
        std::vector<std::atomic<uint64_t>>(SumBlocksIn(size_) / 64 + 1);
}

absl::Status File::Load() {
  if (data_ != nullptr) return absl::OkStatus();
  std::vector<uint64_t> words(size_ / 8 + 1);
  ISOFEED_RETURN_IF_ERROR(ReadAt(0, size_, words.data()));
  owned_ = std::move(words);
  data_ = reinterpret_cast<const std::byte*>(owned_.data());
  sums_ = nullptr;
  raw_ = nullptr;
  is_remote_ = false;
  return absl::OkStatus();
}

absl::Status File::CheckHolds(uint64_t offset, uint64_t size,
                              const char* what) const {
  if (offset <= size_ && size <= size_ - offset) return absl::OkStatus();
  return Damaged(name(), ": is truncated or damaged: ", what, " needs ",
                 size == UINT64_MAX ? "over 2^64" : absl::StrCat(size),
                 " bytes at offset ", offset, ", but the file has ", size_,
                 " in all; copy or write it again");
}

absl::Status File::CheckBlocks(uint64_t first_block, const std::byte* bytes,
                               size_t size) const {
  std::vector<uint64_t> sums(SumBlocksIn(size));
  ISOFEED_RETURN_IF_ERROR(sums_->file->ReadAt(sums_->offset + 8 * first_block,
                                              8 * sums.size(), sums.data()));
  for (size_t i = 0; i < sums.size(); ++i) {
    const size_t at = i * kSumBlockBytes;
    if (BlockSum(bytes + at, std::min(kSumBlockBytes, size - at),
                 first_block + i) == sums[i])
      continue;
    ISOFEED_RETURN_IF_ERROR(CheckMapping());
    return sums_->damaged((first_block + i) * kSumBlockBytes);
  }
  return absl::OkStatus();
}

absl::Status File::CheckLentSlowly(uint64_t offset, uint64_t size) const {
  ISOFEED_RETURN_IF_ERROR(CheckHolds(offset, size, "a read"));
  const auto bit_of = [](uint64_t block) { return uint64_t{1} << block % 64; };
  const uint64_t end = SumBlocksIn(offset + size);
  uint64_t block = offset / kSumBlockBytes;
  while (block < end &&
         (checked_blocks_[block / 64].load(std::memory_order_relaxed) &
          bit_of(block)) != 0)
    ++block;
  if (block < end) {
    const uint64_t start = block * kSumBlockBytes;
    ISOFEED_RETURN_IF_ERROR(CheckBlocks(
        block, data_ + start, std::min(size_, end * kSumBlockBytes) - start));
  }
  for (; block < end; ++block)
    checked_blocks_[block / 64].fetch_or(bit_of(block),
                                         std::memory_order_relaxed);
  return CheckMapping();
}

absl::Status File::ViewOfCopy(uint64_t offset, size_t size, Arena& arena,
                              const std::byte*& out) const {
  ISOFEED_RETURN_IF_ERROR(CheckHolds(offset, size, "a read"));
  if (auto shared = raw_ != nullptr && sums_ == nullptr
                        ? raw_->Share(offset, size)
                        : nullptr) {
    out = shared.get();
    arena.Keep(std::move(shared));
    return absl::OkStatus();
  }
  std::byte* copy = arena.Bytes(size);
  out = copy;
  return ReadAt(offset, size, copy);
}

absl::Status File::Copy(uint64_t offset, size_t size, void* out) const {
  if (is_remote_ && size > 0 && offset < size_) {
    // The next small read is likely to be near this one. An index is a small
    // share of its data, so to fetch all of it in the end wastes little.
    constexpr uint64_t kNeighbourhoodBytes = 64 << 10;
    const OffsetRange near =
        OffsetRange{offset, offset + size}.RoundedOut(kNeighbourhoodBytes);
    WillNeed(near.begin, near.size());
  }
  if (data_ == nullptr) return ReadAt(offset, size, out);
  ISOFEED_RETURN_IF_ERROR(CheckLent(offset, size));
  if (size > 0) std::memcpy(out, data_ + offset, size);
  return absl::OkStatus();
}

absl::Status File::ReadAt(uint64_t offset, size_t size, void* out) const {
  ISOFEED_RETURN_IF_ERROR(CheckHolds(offset, size, "a read"));
  if (size == 0) return absl::OkStatus();
  if (raw_ == nullptr) {
    std::memcpy(out, data_ + offset, size);
    return absl::OkStatus();
  }
  if (sums_ == nullptr) return raw_->ReadAt(offset, size, out);

  if (is_remote_) WillNeedSums(offset, size);
  // Only whole blocks can be checked.
  const uint64_t start = offset - offset % kSumBlockBytes;
  const uint64_t whole =
      std::min(size_, SumBlocksIn(offset + size) * kSumBlockBytes) - start;
  std::unique_ptr<std::byte[]> padded(whole == size ? nullptr
                                                    : new std::byte[whole]);
  std::byte* const blocks =
      padded == nullptr ? static_cast<std::byte*>(out) : padded.get();
  ISOFEED_RETURN_IF_ERROR(raw_->ReadAt(start, whole, blocks));
  ISOFEED_RETURN_IF_ERROR(CheckBlocks(start / kSumBlockBytes, blocks, whole));
  if (padded != nullptr) std::memcpy(out, blocks + (offset - start), size);
  return absl::OkStatus();
}

absl::StatusOr<std::string> File::Read(uint64_t offset, uint64_t size,
                                       const char* what) const {
  ISOFEED_RETURN_IF_ERROR(CheckHolds(offset, size, what));
  std::string bytes(size, '\0');
  ISOFEED_RETURN_IF_ERROR(ReadAt(offset, size, bytes.data()));
  return bytes;
}

absl::StatusOr<std::string> File::Head() const {
  return Read(0, std::min<uint64_t>(size_, 4096), "the start");
}

void File::WillNeed(uint64_t offset, uint64_t size) const {
  if (size == 0 || raw_ == nullptr || offset >= size_) return;
  OffsetRange range = {offset, offset + std::min(size, size_ - offset)};
  if (!is_remote_) {
    // A look-ahead runs too far ahead for the page cache.
    if (!NeedsScope::IsActive()) raw_->WillNeed(range.begin, range.size());
    return;
  }
  if (sums_ != nullptr) {
    WillNeedSums(range.begin, range.size());
    range = range.RoundedOut(kSumBlockBytes);
  }
  raw_->WillNeed(range.begin, std::min(range.end, size_) - range.begin);
}

void File::WillNeedSums(uint64_t offset, uint64_t size) const {
  // The checksums of 1 MiB take 2 KiB, and then serve its other records too.
  const OffsetRange blocks =
      OffsetRange{offset, offset + size}.RoundedOut(256 * kSumBlockBytes);
  const uint64_t first = blocks.begin / kSumBlockBytes;
  sums_->file->WillNeed(sums_->offset + 8 * first,
                        8 * (SumBlocksIn(std::min(blocks.end, size_)) - first));
}

absl::StatusOr<uint64_t> File::Fingerprint(uint64_t seed) const {
  constexpr uint64_t kSamples = 8;
  constexpr uint64_t kSampleBytes = 4096;
  std::string bytes(BytesOf(size_));
  bytes.resize(8 + std::min(size_, kSamples * kSampleBytes));
  if (size_ <= kSamples * kSampleBytes) {
    ISOFEED_RETURN_IF_ERROR(ReadAt(0, size_, bytes.data() + 8));
  } else {
    const auto offset_of = [&](uint64_t sample) {
      return sample * (size_ - kSampleBytes) / (kSamples - 1);
    };
    if (is_remote_) {
      // The samples take one round trip, and in a small file one request.
      constexpr uint64_t kSmallBytes = 256 << 10;
      if (size_ <= kSmallBytes) WillNeed(0, size_);
      for (uint64_t i = 0; i < kSamples; ++i)
        WillNeed(offset_of(i), kSampleBytes);
    }
    for (uint64_t i = 0; i < kSamples; ++i) {
      ISOFEED_RETURN_IF_ERROR(
          ReadAt(offset_of(i), kSampleBytes, &bytes[8 + i * kSampleBytes]));
    }
  }
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

absl::StatusOr<Stamp> File::HashOfContent() const {
  Stamp hash;
  ISOFEED_RETURN_IF_ERROR(ForEachPieceOf(
      *this, [&](std::string_view piece) { hash = hash.With(piece); }));
  return hash;
}

}  // namespace isofeed::internal
