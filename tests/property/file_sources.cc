// The file formats that can hold numbered documents, each in several files,
// some of which are compressed.

#include <cstdint>
#include <fstream>
#include <functional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/formats/writers.h"
#include "tests/property/sources.h"
#include "tests/support/documents.h"

namespace isofeed::model {
namespace {

struct FileRecord {
  int64_t value;
  std::vector<int32_t> tokens;
};
using FileRecords = std::vector<FileRecord>;
using FileEncoder = std::function<std::string(const FileRecords&, Rng&)>;

// Deals the records out to up to four files, and returns their names. Some may
// get no record.
std::vector<std::string> WriteRecordFiles(const std::string& folder,
                                          const std::string& extension,
                                          const std::vector<uint32_t>& lengths,
                                          Rng& random,
                                          const FileEncoder& encode) {
  std::vector<std::string> names;
  size_t next = 0;
  for (uint64_t left = 1 + random.Below(4); left > 0; --left) {
    const size_t end = left == 1
                           ? lengths.size()
                           : next + random.Below(lengths.size() - next + 1);
    FileRecords records;
    for (; next < end; ++next) {
      records.push_back({static_cast<int64_t>(next), {}});
      for (size_t i = 0; i < lengths[next]; ++i)
        records.back().tokens.push_back(Documents::Token(next, i));
    }
    const std::string bytes = encode(records, random);
    const uint64_t compression = random.Below(6);
    names.push_back(absl::StrCat(names.size(), extension));
    std::ofstream(folder + "/" + names.back(), std::ios::binary)
        << (compression == 0   ? Deflate(bytes, kGzip)
            : compression == 1 ? Zstd(bytes)
            : compression == 2 ? Xz(bytes)
                               : bytes);
  }
  return names;
}

// `value_key` and `tokens_key` are the features' names in the files.
Dataset OpenRecordFiles(
    const std::string& folder, const std::string& name, Rng& random,
    const char* value_key, const char* tokens_key,
    FileFeature::Content value_content = FileFeature::Content::kValues) {
  FileFeature value = {
      .name = "value", .key = value_key, .content = value_content};
  if (random.Bernoulli(0.5)) value.dtype = DType::kInt64;
  return Files(
      folder,
      {.name = name,
       .features = {value, {"tokens", DType::kInt32, {kVariable}, tokens_key}},
       .io = {.access = static_cast<FileIo::Access>(random.Below(2)),
              .cache_dir = folder + "/.cache"}});
}

std::string JsonlOf(const FileRecords& records, Rng& random) {
  const char* const ends[] = {"\n", "\r\n", "\r", "\n \n"};
  const char* const end = ends[random.Below(4)];
  std::string text;
  for (const FileRecord& record : records) {
    absl::StrAppend(&text, R"({"ids": [)", absl::StrJoin(record.tokens, ", "),
                    R"(], "other": [{"n": "}"}], "meta": {"n": )", record.value,
                    "}}", end);
  }
  return text;
}

std::string MdsOf(const FileRecords& records, Rng& /*random*/) {
  std::vector<std::vector<std::string>> samples;
  for (const FileRecord& record : records) {
    samples.push_back(
        {"\4" + std::string(1, static_cast<char>(record.tokens.size())) +
             Raw(record.tokens),
         Raw<int64_t>({record.value}), "unread"});
  }
  return Mds({{"ids", "ndarray:int32"}, {"n", "int", 8}, {"other", "pkl"}},
             samples);
}

std::string TfRecordsOf(const FileRecords& records, Rng& /*random*/) {
  std::vector<std::string> examples;
  for (const FileRecord& record : records) {
    examples.push_back(Example(
        {{"n", Int64s({record.value})},
         {"ids", Int64s({record.tokens.begin(), record.tokens.end()})}}));
  }
  return TfRecords(examples);
}

std::string TarOf(const FileRecords& records, Rng& random) {
  const bool compress_some = random.Bernoulli(0.3);
  Entries members;
  for (const FileRecord& record : records) {
    const std::string key = absl::StrCat(record.value);
    members.emplace_back(key + ".id", key);
    if (compress_some && random.Bernoulli(0.1)) {
      members.emplace_back(key + ".ids.zst", Zstd(Raw(record.tokens)));
    } else {
      members.emplace_back(key + (random.Bernoulli(0.5) ? ".ids" : ".bin"),
                           Raw(record.tokens));
    }
  }
  return Tar(members);
}

const SourceKind kJsonlFields(
    "jsonl fields", [](const std::string& folder, const std::string& name,
                       const std::vector<uint32_t>& lengths, Rng& random) {
      WriteRecordFiles(folder, ".jsonl", lengths, random, JsonlOf);
      return OpenRecordFiles(folder, name, random, "meta.n", "ids");
    });

const SourceKind kMdsShards("mds", [](const std::string& folder,
                                      const std::string& name,
                                      const std::vector<uint32_t>& lengths,
                                      Rng& random) {
  const std::vector<std::string> shards =
      WriteRecordFiles(folder, ".mds", lengths, random, MdsOf);
  if (random.Bernoulli(0.5))
    std::ofstream(folder + "/index.json") << MdsIndex(shards);
  return OpenRecordFiles(folder, name, random, "n", "ids");
});

const SourceKind kTfRecordFiles(
    "tfrecord", [](const std::string& folder, const std::string& name,
                   const std::vector<uint32_t>& lengths, Rng& random) {
      WriteRecordFiles(folder, ".tfrecord", lengths, random, TfRecordsOf);
      return OpenRecordFiles(folder, name, random, "n", "ids");
    });

const SourceKind kWebDatasetFiles(
    "webdataset", [](const std::string& folder, const std::string& name,
                     const std::vector<uint32_t>& lengths, Rng& random) {
      WriteRecordFiles(folder, ".tar", lengths, random, TarOf);
      return OpenRecordFiles(folder, name, random, "id", "ids;bin",
                             FileFeature::Content::kNumber);
    });

}  // namespace
}  // namespace isofeed::model
