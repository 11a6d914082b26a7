#include "src/formats/webdataset/webdataset_index.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "absl/strings/ascii.h"
#include "src/base/interrupt.h"
#include "src/base/status.h"
#include "src/formats/common/record_file.h"
#include "src/formats/webdataset/tar.h"
#include "src/store/bytes.h"
#include "src/store/paths.h"

namespace isofeed::internal {

namespace {

class SampleIndexer {
 public:
  explicit SampleIndexer(const File& file) : file_(file) {}

  absl::Status Add(const TarMember& member, const SamplePath& path) {
    constexpr size_t kMaxFields = 4096;
    if (samples_.empty() || path.key != key_) {
      key_ = path.key;
      samples_.insert(samples_.end(),
                      {member.header_offset, members_.size() / 2});
      sample_bytes_ = 0;
    }
    const uint64_t samples = samples_.size() / 2;
    field_ = path.field;
    absl::AsciiStrToLower(&field_);
    const auto [entry, is_new] =
        fields_.try_emplace(field_, Field{fields_.size()});
    Field& field = entry->second;
    if (is_new) names_.append(field_).push_back('\0');
    if (fields_.size() > kMaxFields) {
      return Invalid(file_.name(), ": has over ", kMaxFields,
                     " different fields, such as ", QuoteBytes(field_),
                     "; a field is what follows the first dot of a file's "
                     "name, so rename the files");
    }
    if (std::exchange(field.last_sample, samples) == samples) {
      return Damaged(file_.name(), ": the sample ", QuoteBytes(key_),
                     " has the field ", QuoteBytes(field_), " again at offset ",
                     member.header_offset, "; give each sample its own key");
    }
    ++field.samples;
    sample_bytes_ += member.size;
    members_.insert(members_.end(),
                    {member.offset, member.size | field.number << 32});
    return CheckRecordBytes(file_.name(), samples - 1, sample_bytes_);
  }

  IndexWords Finish() const {
    IndexWords words = {samples_.size() / 2, members_.size() / 2,
                        fields_.size()};
    const size_t name_words = (names_.size() + 7) / 8;
    words.reserve(5 + samples_.size() + members_.size() + fields_.size() +
                  name_words);
    words.insert(words.end(), samples_.begin(), samples_.end());
    words.insert(words.end(), {file_.size(), members_.size() / 2});
    words.insert(words.end(), members_.begin(), members_.end());
    const size_t counts_at = words.size();
    words.resize(counts_at + fields_.size() + name_words);
    for (const auto& [name, field] : fields_)
      words[counts_at + field.number] = field.samples;
    std::memcpy(words.data() + counts_at + fields_.size(), names_.data(),
                names_.size());
    return words;
  }

 private:
  struct Field {
    uint64_t number;
    uint64_t samples = 0;
    // Counted from 1.
    uint64_t last_sample = 0;
  };

  const File& file_;
  IndexWords samples_;
  IndexWords members_;
  std::map<std::string, Field> fields_;
  std::string names_;
  std::string key_;
  std::string field_;
  uint64_t sample_bytes_ = 0;
};

}  // namespace

std::optional<SamplePath> SplitSamplePath(std::string_view path) {
  const std::string_view top = path.substr(0, path.find('/'));
  if (top.size() >= 4 && top.starts_with("__") && top.ends_with("__"))
    return std::nullopt;
  const size_t name = path.rfind('/') + 1;
  const size_t dot = path.find('.', name);
  if (dot == std::string_view::npos || dot == name || dot + 1 == path.size() ||
      path.find('\0') != std::string_view::npos ||
      IsDesktopLitter(path.substr(name)))
    return std::nullopt;
  return SamplePath{path.substr(0, dot), path.substr(dot + 1)};
}

absl::StatusOr<uint64_t> CountSplitSamples(const File& file) {
  // For each sample, the hash of its key and a bit for each of its fields. The
  // fields after the 64th share bits, which can only lower the count.
  std::vector<std::pair<uint64_t, uint64_t>> samples;
  std::map<std::string, size_t> fields;
  Scanner scanner(file);
  TarReader reader(file, scanner);
  for (TarMember member;;) {
    ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
    ISOFEED_ASSIGN_OR_RETURN(const bool found, reader.Next(member));
    if (!found) break;
    const std::optional<SamplePath> path = SplitSamplePath(member.path);
    if (!path.has_value()) continue;
    const uint64_t key = Stamp().With(path->key).low;
    if (samples.empty() || samples.back().first != key)
      samples.emplace_back(key, 0);
    const size_t field =
        fields
            .try_emplace(absl::AsciiStrToLower(std::string(path->field)),
                         fields.size())
            .first->second;
    samples.back().second |= uint64_t{1} << field % 64;
  }
  std::ranges::sort(samples);
  uint64_t split = 0;
  for (size_t i = 1; i < samples.size(); ++i) {
    if (samples[i].first != samples[i - 1].first) continue;
    split += (samples[i].second & samples[i - 1].second) == 0 ? 1 : 0;
    samples[i].second |= samples[i - 1].second;
  }
  return split;
}

absl::StatusOr<IndexWords> SampleIndex::Build(const File& file,
                                              Progress& progress) {
  Scanner scanner(file, progress);
  TarReader reader(file, scanner);
  SampleIndexer indexer(file);
  for (TarMember member;;) {
    ISOFEED_ASSIGN_OR_RETURN(const bool found, reader.Next(member));
    if (!found) return indexer.Finish();
    if (const std::optional<SamplePath> path = SplitSamplePath(member.path))
      ISOFEED_RETURN_IF_ERROR(indexer.Add(member, *path));
  }
}

SampleIndex::SampleIndex(Words words)
    : words_(std::move(words)), samples_(words_[0]) {
  const uint64_t count = words_[2];
  const uint64_t names_at = counts_at() + count;
  const IndexWords names = words_.Range(names_at, words_.size() - names_at);
  const char* name = reinterpret_cast<const char*>(names.data());
  while (fields_.size() < count) name += fields_.emplace_back(name).size() + 1;
}

}  // namespace isofeed::internal
