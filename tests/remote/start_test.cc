// What opening a source costs in requests, and what it sees.

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "absl/strings/str_format.h"
#include "isofeed/pipeline/prepare.h"
#include "src/store/fetch/fetcher.h"
#include "tests/formats/writers.h"
#include "tests/remote/served_folder.h"

namespace isofeed {
namespace {

class RemoteStart : public ServedFolder {
 protected:
  // The files' times are whole seconds, as in a copy made by `aws s3 sync`.
  void WriteFiles(int count, const char* format) {
    for (int i = 0; i < count; ++i) {
      const std::string path = dir_.Write(
          absl::StrCat("b/data/", absl::StrFormat("%04d", i), format),
          Raw<uint16_t>({uint16_t(i), 1, 2, 3}));
      const timespec times[2] = {{1'700'000'000 + i}, {1'700'000'000 + i}};
      utimensat(AT_FDCWD, path.c_str(), times, 0);
    }
  }

  static Dataset Windows(const Paths& paths, const std::string& prepared) {
    return Tokens(paths, {.name = "data",
                          .length = 4,
                          .dtype = DType::kUint16,
                          .io = {.prepared_dir = prepared}})
        .Shuffle()
        .Batch(4);
  }

  // The requests of a process that has never seen the data.
  size_t RequestsToOpen(const Dataset& dataset) {
    Set("ISOFEED_CACHE_DIR", dir_ / absl::StrCat("cache", ++caches_));
    internal::Fetcher::Get().Reset({});
    http().TakeRequests();
    EXPECT_OK(dataset.schema());
    return http().TakeRequests().size();
  }

  int caches_ = 0;
};

// Each name that ends with .bin also has the library look for its .idx.
TEST_F(RemoteStart, CostsTheListingAndAFewRequestsMore) {
  constexpr int kFiles = 600;
  constexpr size_t kPages = 6;
  WriteFiles(kFiles, ".bin");
  server_.SetKeysInPage(kFiles / kPages);
  ASSERT_OK(Prepare(Windows(dir_ / "b/data", dir_ / "b/prepared")));
  for (const char* paths : {"s3://b/data", "s3://b/data/*.bin",
                            "gs://b/**/0*.bin", "s3://b/data/{0000..0599}.bin"})
    EXPECT_LE(RequestsToOpen(Windows(paths, "s3://b/prepared")), kPages + 25)
        << paths;
  EXPECT_EQ(TallyOf(Windows("s3://b/data", "s3://b/prepared"), {.steps = 3}),
            TallyOf(Windows(dir_ / "b/data", ""), {.steps = 3}));
}

TEST_F(RemoteStart, UsesWhatWasPublishedFromTheBucketUntilAnObjectChanges) {
  WriteFiles(80, ".bin");
  const auto dataset = [] { return Windows("s3://b/data", "s3://b/prepared"); };
  ASSERT_OK(Prepare(dataset()));
  EXPECT_LE(RequestsToOpen(dataset()), 25);

  // Only the ETag shows this change.
  const std::string path = dir_ / "b/data/0007.bin";
  const auto time = std::filesystem::last_write_time(path);
  std::filesystem::last_write_time(dir_.Write("b/new", "12345678"), time);
  std::filesystem::rename(dir_ / "b/new", path);
  EXPECT_GT(RequestsToOpen(dataset()), 80);
  EXPECT_EQ(TallyOf(dataset()), TallyOf(Windows(dir_ / "b/data", "")));
}

TEST_F(RemoteStart, SeesFilesThatHaveComeSinceTheLastOne) {
  const auto records = [] { return Inspect("s3://b/text/*")->records; };
  dir_.Write("b/text/1.txt", "one\n");
  const Dataset still_open = Files("s3://b/text/*");
  ASSERT_OK(still_open.schema());
  EXPECT_EQ(records(), 1);
  dir_.Write("b/text/1.txt", "one\ntwo\n");
  dir_.Write("b/text/2.txt", "three\n");
  EXPECT_EQ(VersionOf("s3://b/text/1.txt").status.size, 8);
  EXPECT_EQ(records(), 3);
}

TEST_F(RemoteStart, MatchesAGlobInOneFolderWithOneRequest) {
  WriteFiles(9, ".x");
  http().TakeRequests();
  EXPECT_EQ(NamesFound("s3://b/data/*.x", "").size(), 9);
  EXPECT_EQ(http().TakeRequests().size(), 1);
}

TEST_F(RemoteStart, ListsManyFoldersAtOnce) {
  WriteFiles(100, "/a.jpg");
  for (const char* pattern :
       {"data", "data/*/*.jpg", "data/*/a.jpg", "data/{0000..0099}/a.jpg"}) {
    http().TakeRequests();
    EXPECT_EQ(NamesFound(pattern, "s3://b").size(), 100);
    EXPECT_LE(http().TakeRequests().size(), 10) << pattern;
  }
}

TEST_F(RemoteStart, NeedsNoRightToListForFilesThatAreNamed) {
  WriteFiles(9, ".x");
  server_.SetEditor([](const HttpRequest& request, HttpReply& reply) {
    if (request.query.contains("list-type") || reply.code == 404)
      reply = {403, {}, "<Error><Code>AccessDenied</Code></Error>"};
  });
  EXPECT_EQ(TallyOf(Windows("s3://b/data/{0000..0008}.x", "")).elements, 9);
  EXPECT_THAT(FailureOf(Windows("s3://b/data/*.x", "")),
              Mentions("AccessDenied", "s3:ListBucket"));
}

}  // namespace
}  // namespace isofeed
