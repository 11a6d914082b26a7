#include "src/compile/verdict_cache.h"

#include <xxhash.h>

#include <memory>
#include <numeric>

#include "absl/strings/match.h"
#include "src/base/status.h"
#include "src/base/whole_file.h"
#include "src/prepare/values.h"

namespace isofeed::internal {

namespace {

constexpr char kVerdictMagic[] = "ISOFEEDF";
constexpr size_t kVerdictStart = 16;

// The magic string, and a hash of the key and the bits together.
std::string VerdictHeader(uint64_t key, absl::string_view bits) {
  const uint64_t hash = XXH3_64bits_withSeed(bits.data(), bits.size(), key);
  return kVerdictMagic +
         std::string(reinterpret_cast<const char*>(&hash), sizeof(hash));
}

}  // namespace

std::optional<RecordTable::Leaves> ReadVerdicts(
    const std::string& path, uint64_t key,
    const std::vector<uint64_t>& leaf_sizes) {
  const size_t size =
      kVerdictStart +
      (std::reduce(leaf_sizes.begin(), leaf_sizes.end()) + 7) / 8;
  const absl::StatusOr<std::string> bytes = ReadSmallFile(path, size);
  if (!bytes.ok() || bytes->size() != size) return std::nullopt;
  const absl::string_view bits =
      absl::string_view(*bytes).substr(kVerdictStart);
  if (!absl::StartsWith(*bytes, VerdictHeader(key, bits))) return std::nullopt;
  RecordTable::Leaves leaves;
  size_t at = 0;
  for (const uint64_t records : leaf_sizes) {
    std::vector<uint32_t> values(records);
    for (uint32_t& value : values) {
      value = bits[at / 8] >> (at % 8) & 1;
      ++at;
    }
    leaves.emplace_back(MakePlainValues(std::move(values)));
  }
  return leaves;
}

absl::Status WriteVerdicts(const std::string& path, uint64_t key,
                           const RecordTable::Leaves& leaves) {
  ISOFEED_RETURN_IF_ERROR(
      CheckReplaceable(path, kVerdictMagic, "a filter's cache"));
  std::string bits;
  size_t at = 0;
  for (const RecordTable::Leaf& leaf : leaves) {
    std::vector<uint32_t> values(leaf.values->size());
    leaf.values->Copy(0, absl::MakeSpan(values));
    for (const uint32_t value : values) {
      if (at % 8 == 0) bits.push_back(0);
      bits.back() = static_cast<char>(bits.back() | value << (at++ % 8));
    }
  }
  return ReplaceFile(path, VerdictHeader(key, bits) + bits);
}

}  // namespace isofeed::internal
