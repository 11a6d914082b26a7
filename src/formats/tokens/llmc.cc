#include "src/formats/tokens/llmc.h"

#include <string>

#include "src/base/status.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

constexpr uint32_t kLlmcGpt2Magic = 20240520;
constexpr uint32_t kLlmcLlama3Magic = 20240801;
constexpr uint32_t kLlmcEvalMagic = 20240522;

}  // namespace

bool LooksLikeLlmc(std::string_view head) {
  if (head.size() < 4) return false;
  const auto magic = LoadLittle<uint32_t>(head.data());
  return magic == kLlmcGpt2Magic || magic == kLlmcLlama3Magic ||
         magic == kLlmcEvalMagic;
}

bool IsSurelyLlmc(std::string_view head) {
  constexpr size_t kUsedBytes = 32;
  return LooksLikeLlmc(head) && head.size() > 2 * kUsedBytes &&
         head.find_first_not_of('\0', kUsedBytes) >= kLlmcHeaderBytes;
}

absl::StatusOr<DType> LlmcTokenType(const File& file) {
  ISOFEED_ASSIGN_OR_RETURN(const std::string header,
                           file.Read(0, kLlmcHeaderBytes, "the llm.c header"));
  const auto magic = LoadLittle<uint32_t>(header.data());
  const auto version = LoadLittle<uint32_t>(header.data(), 4);
  const auto count = LoadLittle<uint32_t>(header.data(), 8);
  if (magic == kLlmcEvalMagic) {
    return Invalid(file.name(),
                   ": is an llm.c evaluation file, not a stream of tokens; "
                   "leave it out of `paths`");
  }
  const uint32_t known = magic == kLlmcGpt2Magic ? 1 : 7;
  if (version != known) {
    return Invalid(file.name(), ": has llm.c version ", version,
                   "; write it as version ", known);
  }
  const DType dtype = magic == kLlmcGpt2Magic ? DType::kUint16 : DType::kUint32;
  if (file.size() != kLlmcHeaderBytes + count * SizeOf(dtype)) {
    return Damaged(file.name(), ": is truncated or damaged: its header claims ",
                   count, " ", ToString(dtype), " tokens, but ",
                   file.size() - kLlmcHeaderBytes,
                   " bytes follow; copy or write it again");
  }
  return dtype;
}

}  // namespace isofeed::internal
