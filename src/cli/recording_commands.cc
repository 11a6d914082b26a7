// The commands that compare, join and make recordings.

#include <fstream>
#include <iomanip>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "src/base/status.h"
#include "src/cli/commands.h"
#include "src/cli/output.h"

namespace isofeed::cli {

namespace {

using internal::Invalid;

absl::StatusOr<std::vector<uint64_t>> ReadNpyIndices(const std::string& path) {
  const Dataset file = Files(path, {.format = FileFormat::kNpy});
  ISOFEED_ASSIGN_OR_RETURN(const Schema schema, file.schema());
  if (schema.size() != 1 || schema[0].dtype < DType::kUint8 ||
      schema[0].dtype > DType::kInt64)
    return Invalid(path, ": it holds {", ToString(schema),
                   "}; give one array of integers");
  ISOFEED_ASSIGN_OR_RETURN(Iterator iterator,
                           file.Cast("", DType::kInt64).Batch(4096).Iterate());
  std::vector<uint64_t> indices;
  while (true) {
    ISOFEED_ASSIGN_OR_RETURN(const Batch batch, iterator.Next());
    if (!batch) return indices;
    const auto values = batch[0].values<int64_t>();
    indices.insert(indices.end(), values.begin(), values.end());
  }
}

absl::StatusOr<std::vector<uint64_t>> ReadTextIndices(std::istream& file,
                                                      const std::string& path) {
  // Longer than any index. A file that is no list may have no spaces at all.
  constexpr int kLongWord = 40;
  std::vector<uint64_t> indices;
  for (std::string word; file >> std::setw(kLongWord) >> word;) {
    if (word.size() == kLongWord ||
        !absl::SimpleAtoi(
            absl::StripSuffix(absl::StripPrefix(word, "\xEF\xBB\xBF"), ","),
            &indices.emplace_back()))
      return Invalid(path, ": \"", absl::CEscape(word),
                     "\" is not an index; give a .npy file, or whole numbers "
                     "parted by spaces or lines");
  }
  if (file.bad())
    return Invalid(path, ": cannot read it; give a file of indices");
  return indices;
}

absl::StatusOr<std::vector<uint64_t>> ReadIndices(const std::string& path) {
  constexpr int kFirstByteOfNpy = 0x93;
  std::ifstream file(path, std::ios::binary);
  if (!file) return Invalid(path, ": cannot open it; check the path");
  auto indices = file.peek() == kFirstByteOfNpy ? ReadNpyIndices(path)
                                                : ReadTextIndices(file, path);
  if (indices.ok() && indices->empty())
    return Invalid(path, ": it holds no indices; give at least one");
  return indices;
}

Result Report(const Recording& recording, const std::string& path) {
  if (!recording.complete())
    Note(path +
         ": the recording is incomplete, because its parts were cut short");
  ISOFEED_RETURN_IF_ERROR(
      Print(absl::StrCat("steps: ", recording.steps(), "\n")));
  return Outcome::kSuccess;
}

}  // namespace

Result DiffCommand(const Flags& flags) {
  ISOFEED_ASSIGN_OR_RETURN(const Recording a, Recording::Open(flags.files[0]));
  ISOFEED_ASSIGN_OR_RETURN(const Recording b, Recording::Open(flags.files[1]));
  ISOFEED_ASSIGN_OR_RETURN(const std::optional<Difference> difference,
                           FirstDifference(a, b));
  ISOFEED_RETURN_IF_ERROR(Print(
      difference
          ? difference->description + "\n"
          : absl::StrCat("the same order, in all ", a.steps(), " steps\n")));
  return difference ? Outcome::kDifference : Outcome::kSuccess;
}

Result MergeCommand(const Flags& flags) {
  std::vector<Recording> parts;
  for (const std::string& path : flags.files) {
    ISOFEED_ASSIGN_OR_RETURN(Recording part, Recording::Open(path));
    parts.push_back(std::move(part));
  }
  ISOFEED_ASSIGN_OR_RETURN(const Recording merged,
                           Recording::Merge(parts, flags.output));
  return Report(merged, flags.output);
}

Result ImportCommand(const Flags& flags) {
  ISOFEED_ASSIGN_OR_RETURN(const Dataset dataset, LoadSpec(flags.input));
  ISOFEED_ASSIGN_OR_RETURN(const std::vector<uint64_t> indices,
                           ReadIndices(flags.indices));
  ISOFEED_ASSIGN_OR_RETURN(
      const Recording recording,
      Recording::FromIndices(dataset, indices, flags.output));
  return Report(recording, flags.output);
}

}  // namespace isofeed::cli
