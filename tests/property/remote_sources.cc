#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tests/formats/writers.h"
#include "tests/property/sources.h"
#include "tests/remote/object_server.h"
#include "tests/support/documents.h"
#include "tests/support/temp_dir.h"

namespace isofeed::model {
namespace {

// One server for the whole program, which refuses or cuts one request in 50.
struct FlakyStore {
  FlakyStore() {
    dir.Write("bucket/.keep", "");
    server.SetKeysInPage(2);
    server.http().SetFaults([turn = 0](const HttpRequest&) mutable {
      constexpr HttpFault kFaults[] = {
          HttpFault::kServerError, HttpFault::kReset, HttpFault::kShortReply};
      ++turn;
      return turn % 50 == 0 ? kFaults[turn % 3] : HttpFault::kNone;
    });
  }

  TempDir dir;
  ObjectServer server{dir.path()};
  int sources = 0;
};

std::string DocumentAsExample(uint64_t record, uint32_t length) {
  std::vector<int64_t> tokens;
  for (uint32_t i = 0; i < length; ++i)
    tokens.push_back(Documents::Token(record, i));
  return Example({{"value", Int64s({static_cast<int64_t>(record)})},
                  {"tokens", Int64s(tokens)}});
}

const SourceKind kRemote("remote", [](const std::string& folder,
                                      const std::string& name,
                                      const std::vector<uint32_t>& lengths,
                                      Rng& random) {
  static FlakyStore store;
  const std::string place = absl::StrCat("bucket/", store.sources++);
  const std::string scheme = random.Bernoulli(0.5) ? "s3://" : "gs://";
  if (random.Bernoulli(0.5)) {
    const auto documents = std::make_shared<Documents>(lengths);
    documents->version_text = "1";
    return FromSource(name, documents).Snapshot(scheme + place);
  }
  const size_t files = 1 + random.Below(3);
  for (size_t file = 0; file < files; ++file) {
    std::vector<std::string> records;
    for (size_t i = file * lengths.size() / files;
         i < (file + 1) * lengths.size() / files; ++i)
      records.push_back(DocumentAsExample(i, lengths[i]));
    store.dir.Write(absl::StrCat(place, "/", file), TfRecords(records));
  }
  return Files(random.Bernoulli(0.5)
                   ? scheme + place
                   : absl::StrFormat("%s/%s/{0..%d}", store.server.http().url(),
                                     place, files - 1),
               {.name = name,
                .features = {{"value", DType::kInt64},
                             {"tokens", DType::kInt32, {kVariable}}},
                .io = {.cache_dir = folder}});
});

}  // namespace
}  // namespace isofeed::model
