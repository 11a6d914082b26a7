#include "src/store/fetch/disk_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "src/base/clock.h"
#include "src/base/interrupt.h"
#include "src/store/block_sums.h"
#include "src/store/posix/posix_file_system.h"

namespace isofeed::internal {

namespace {

// It enters each checksum, so that an entry under another name fails.
uint64_t FirstBlockNumberOf(const Stamp& object, OffsetRange entry) {
  return object.With(entry.begin).low;
}

std::vector<uint64_t> SumsOfBlocks(const std::byte* bytes, uint64_t size,
                                   uint64_t first_block) {
  std::vector<uint64_t> sums(SumBlocksIn(size));
  for (size_t i = 0; i < sums.size(); ++i) {
    const uint64_t at = i * kSumBlockBytes;
    sums[i] = BlockSum(bytes + at, std::min(kSumBlockBytes, size - at),
                       first_block + i);
  }
  return sums;
}

void SetTimeOfNeed(const OwnedDescriptor& file, int64_t needed_ns) {
  needed_ns = std::max(needed_ns, ClockNanoseconds(CLOCK_REALTIME));
  const std::array<timespec, 2> times = {
      {{0, UTIME_OMIT},
       {needed_ns / 1'000'000'000, needed_ns % 1'000'000'000}}};
  futimens(file.get(), times.data());
}

}  // namespace

DiskCache::Claim::~Claim() {
  if (held()) unlink((path_ + kUnfinishedSuffix).c_str());
}

std::string DiskCache::SubfolderOf(const Request& request) const {
  return absl::StrCat(
      folder_, "/",
      request.object.With(request.range.begin / kCacheRegionBytes).ToHex());
}

std::string DiskCache::PathOf(const Request& request, OffsetRange entry) const {
  return absl::StrCat(SubfolderOf(request), "/", entry.begin, "-", entry.end);
}

bool DiskCache::ReadFromEntry(const Request& request, OffsetRange entry) const {
  const std::string path = PathOf(request, entry);
  const OwnedDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) return false;
  // Both of these count from the entry's start.
  const OffsetRange wanted = {
      std::max(entry.begin, request.range.begin) - entry.begin,
      std::min(entry.end, request.range.end) - entry.begin};
  OffsetRange blocks = wanted.RoundedOut(kSumBlockBytes);
  blocks.end = std::min(blocks.end, entry.size());

  std::byte* const out =
      request.bytes + (entry.begin + wanted.begin - request.range.begin);
  std::vector<std::byte> padded(blocks == wanted ? 0 : blocks.size());
  std::byte* const bytes = padded.empty() ? out : padded.data();
  const uint64_t first = blocks.begin / kSumBlockBytes;
  std::vector<uint64_t> sums(SumBlocksIn(blocks.size()));
  const auto read = [&](void* to, uint64_t size, uint64_t offset) {
    return std::cmp_equal(pread(file.get(), to, size, offset), size);
  };
  if (!read(bytes, blocks.size(), blocks.begin) ||
      !read(sums.data(), 8 * sums.size(), entry.size() + 8 * first) ||
      sums != SumsOfBlocks(bytes, blocks.size(),
                           FirstBlockNumberOf(request.object, entry) + first)) {
    unlink(path.c_str());
    return false;
  }
  if (bytes != out)
    std::copy_n(bytes + (wanted.begin - blocks.begin), wanted.size(), out);
  // Another process may know of a later need.
  if (struct stat info = {}; fstat(file.get(), &info) == 0)
    SetTimeOfNeed(file,
                  std::max(request.needed_ns, NanosecondsOf(info.st_mtim)));
  return true;
}

bool DiskCache::ReadEnds(Request& request) const {
  OffsetRange& range = request.range;
  std::vector<OffsetRange> whole;
  std::vector<OffsetRange> unfinished;
  for (const FolderEntry& file : PosixFileSystem()
                                     .List(SubfolderOf(request))
                                     .value_or(std::vector<FolderEntry>())) {
    absl::string_view name = file.name;
    auto& list =
        absl::ConsumeSuffix(&name, kUnfinishedSuffix) ? unfinished : whole;
    const std::pair<absl::string_view, absl::string_view> ends =
        absl::StrSplit(name, '-');
    if (OffsetRange entry; absl::SimpleAtoi(ends.first, &entry.begin) &&
                           absl::SimpleAtoi(ends.second, &entry.end) &&
                           entry.begin < range.end && entry.end > range.begin)
      list.push_back(entry);
  }
  std::ranges::sort(whole, {}, &OffsetRange::begin);
  for (const OffsetRange entry : whole) {
    if (range.empty() || !entry.Holds(range.begin) ||
        !ReadFromEntry(request, entry))
      continue;
    const uint64_t read = std::min(entry.end, range.end) - range.begin;
    request.bytes += read;
    range.begin += read;
  }
  std::ranges::sort(whole, std::greater(), &OffsetRange::end);
  for (const OffsetRange entry : whole) {
    if (!range.empty() && entry.Holds(range.end - 1) &&
        ReadFromEntry(request, entry))
      range.end = std::max(entry.begin, range.begin);
  }
  return !range.empty() && std::ranges::any_of(unfinished, [&](auto entry) {
    if (!entry.Holds(range.begin) && !entry.Holds(range.end - 1)) return false;
    const std::string path = PathOf(request, entry);
    // It may have been finished since the listing.
    return IsBeingWritten(path + kUnfinishedSuffix) ||
           (access((path + kUnfinishedSuffix).c_str(), F_OK) != 0 &&
            access(path.c_str(), F_OK) == 0);
  });
}

DiskCache::Claim DiskCache::TryClaim(const Request& request) {
  const uint64_t size = request.range.size();
  Claim claim;
  claim.path_ = PathOf(request, request.range);
  claim.file_ =
      space_.Allocate(SubfolderOf(request), claim.path_ + kUnfinishedSuffix,
                      size + 8 * SumBlocksIn(size));
  return claim;
}

DiskCache::Claim DiskCache::ReadOrClaim(Request& request) {
  using std::chrono::milliseconds;
  // The other process may be stopped, or its request may have stalled.
  constexpr int64_t kPatience = 3'000'000'000;
  const int64_t give_up = CoarseNow() + kPatience;
  bool refused = false;
  for (milliseconds pause(2);; pause = std::min(2 * pause, milliseconds(16))) {
    const bool on_its_way = ReadEnds(request);
    if (request.range.empty() || CoarseNow() > give_up ||
        !CheckInterrupt().ok())
      return {};
    if (on_its_way) {
      std::this_thread::sleep_for(pause);
      continue;
    }
    if (refused) return {};
    if (Claim claim = TryClaim(request); claim.held()) return claim;
    // Another process may have claimed the same range a moment ago.
    refused = true;
  }
}

void DiskCache::Commit(const Request& request, Claim claim) {
  if (!claim.held()) {
    space_.SweepIfFull();
    claim = TryClaim(request);
    if (!claim.held()) return;
  }
  const uint64_t size = request.range.size();
  std::vector<uint64_t> sums = SumsOfBlocks(
      request.bytes, size, FirstBlockNumberOf(request.object, request.range));
  const std::array<iovec, 2> parts = {
      {{request.bytes, size}, {sums.data(), 8 * sums.size()}}};
  // It is not synced, because the checksums show what a power cut has lost.
  if (std::cmp_equal(writev(claim.file_.get(), parts.data(), parts.size()),
                     size + 8 * sums.size())) {
    SetTimeOfNeed(claim.file_, request.needed_ns);
    if (std::rename((claim.path_ + kUnfinishedSuffix).c_str(),
                    claim.path_.c_str()) == 0)
      claim.file_ = OwnedDescriptor();
  }
  space_.SweepIfFull();
}

}  // namespace isofeed::internal
