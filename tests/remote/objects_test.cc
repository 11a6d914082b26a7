// Reading, listing and writing on a server that has no faults.

#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "src/store/http/object.h"
#include "tests/remote/served_folder.h"
#include "tests/support/batches.h"

namespace isofeed {
namespace {

using internal::FileStatus;
using internal::FileSystemOf;
using internal::FileVersion;
using testing::ElementsAre;

using Objects = ServedFolder;

TEST_F(Objects, GiveAnyRange) {
  dir_.Write("b/odd +%=&é name", "odd");
  dir_.Write("b/empty", "");
  for (const std::string& root : Roots()) {
    const FileVersion version = VersionOf(root + "/a.txt");
    EXPECT_TRUE(FileSystemOf(root).is_remote());
    EXPECT_EQ(version.status.size, bytes_.size());
    for (const auto& [offset, size] : std::vector<std::pair<size_t, size_t>>{
             {0, 0}, {0, 1}, {7, 100'000}, {299'999, 1}, {300'000, 0}})
      EXPECT_EQ(ReadRange(version, offset, size), bytes_.substr(offset, size));
    EXPECT_EQ(ReadObject(root + "/odd +%=&é name"), "odd");
    EXPECT_EQ(ReadObject(root + "/empty"), "");
    EXPECT_TRUE(absl::IsNotFound(StatOf(root + "/none").status()));
  }
  EXPECT_EQ(http().connections(), 1);
}

TEST_F(Objects, ThatChangeAreAnError) {
  for (const std::string& root : Roots()) {
    dir_.Write("b/c", "old");
    const FileVersion version = VersionOf(root + "/c");
    // The size and the time stay, as if it were replaced within a second.
    const auto time = std::filesystem::last_write_time(dir_ / "b/c");
    std::filesystem::last_write_time(dir_.Write("b/new", "new"), time);
    std::filesystem::rename(dir_ / "b/new", dir_ / "b/c");
    EXPECT_THAT(ReadRange(version, 0, 3), Mentions(root + "/c: changed"));
    EXPECT_THAT(ReadRange(version, 0, 0), Mentions("changed while in use"));
    EXPECT_NE(VersionOf(root + "/c").status.changed_ns,
              version.status.changed_ns);

    const FileStatus now = VersionOf(root + "/c").status;
    const FileVersion brief = {
        version.path, "c", {.size = now.size, .modified_ns = now.modified_ns}};
    EXPECT_EQ(ReadRange(brief, 0, 3), "new");
    std::filesystem::last_write_time(dir_ / "b/c",
                                     time + std::chrono::hours(1));
    EXPECT_THAT(ReadRange(brief, 0, 3), Mentions("c: changed"));
    std::filesystem::remove(dir_ / "b/c");
    EXPECT_THAT(ReadRange(version, 0, 3), Mentions("vanished"));
  }
}

TEST_F(Objects, HaveOneStatusFromAListingAndByThemselves) {
  for (const std::string root : {"s3://b", "gs://b"}) {
    const FileStatus alone = VersionOf(root + "/./x/..//a.txt").status;
    const auto found = internal::FindPaths({root + "/*"}, "");
    http().TakeRequests();
    EXPECT_TRUE(VersionOf(root + "/a.txt").status == alone);
    EXPECT_EQ(http().TakeRequests().size(), 0);
  }
}

TEST_F(Objects, AreFoundAsOnDisk) {
  for (const char* name :
       {"d/1.x", "d/10.x", "d/2.y", "d/.hidden", "d/._1.x", "d/e/3.x",
        "d/e/f/4.x", "d/e-1.x", "d/g/5 +é.x", "d/[a].x", "d/{b}.x", "d.x",
        "d/h/6.x", "d/i/7.x", "d/j/8.x", "d/j/9.y"})
    dir_.Write(absl::StrCat("b/", name), "1");
  server_.SetKeysInPage(2);
  for (const char* pattern :
       {"d", "d/", ".", "d*", "d/*.x", "d/1?.x", "d/[12].*", "*/*/*.x",
        "d/*/8.x", "d/**/*.x", "d/**", "d/{2.y,1.x}", "d/{e,g}/*", "d/[a].x",
        "d/{b}.x", "d/e/../1.x", "d/{e/3,h/6,i/7,j/8}.x", "./d//e"}) {
    const std::vector<std::string> local = NamesFound(pattern, dir_ / "b");
    ASSERT_THAT(local[0], testing::Not(Mentions(";")));
    EXPECT_EQ(NamesFound(pattern, "s3://b"), local) << pattern;
    EXPECT_EQ(NamesFound(pattern, "gs://b/"), local) << pattern;
  }
  EXPECT_THAT(NamesFound("s3://b/d/e/*.x"), ElementsAre("s3://b/d/e/3.x"));
  EXPECT_THAT(NamesFound("s3://b/d/*.z")[0], Mentions("no file matches"));
  EXPECT_THAT(NamesFound("s3://b/d/{1..9}.x")[0], Mentions("s3://b/d/2.x"));
  EXPECT_THAT(NamesFound("d/{1,10}.x", Roots()[2]),
              ElementsAre("d/1.x", "d/10.x"));
}

TEST_F(Objects, WithBadPathsGetClearErrors) {
  const auto error = [](const std::string& path) {
    return FailureOf(Files(path).Batch(1));
  };
  EXPECT_THAT(
      error("az://b/a.txt?sig=SECRET"),
      testing::AllOf(Mentions("az://b/a.txt: the scheme az://", "s3://"),
                     testing::Not(Mentions("SECRET"))));
  EXPECT_THAT(FailureOf(Range(3).Snapshot("az://b/s").Batch(1)),
              Mentions("az:// is not known"));
  EXPECT_THAT(error("s3://other/a.txt"), Mentions("NoSuchBucket", "endpoint"));
  EXPECT_THAT(error("s3://key:SECRET@b/a.txt"),
              Mentions("s3://USER@b/a.txt: \"USER@b\" is not a bucket's name"));
  EXPECT_THAT(error("s3://"), Mentions("is not a bucket's name"));
  EXPECT_THAT(error("s3://b*/a.txt"), Mentions("is not a bucket's name"));
  EXPECT_THAT(error(Roots()[2] + "/*.txt"), Mentions("cannot be listed"));
  EXPECT_THAT(error(Roots()[2] + "/none"), Mentions("/b/none", "HTTP 404"));
  EXPECT_THAT(FailureOf(Range(3).Snapshot(Roots()[2] + "/s").Batch(1)),
              Mentions("/b/s"));
  server_.SetEditor([](const HttpRequest& request, HttpReply& reply) {
    if (request.query.contains("list-type")) reply.body = "<html></html>";
  });
  EXPECT_THAT(error("s3://b/*"), Mentions("not a listing", "endpoint"));
}

TEST_F(Objects, AreWrittenWholeAndRemoved) {
  for (const std::string root : {"s3://b", "gs://b"}) {
    for (const char* name : {"/w/x/1", "/w/2", "/w2"}) {
      const auto file = FileSystemOf(root).Replace(root + name);
      ASSERT_OK(file);
      EXPECT_OK((*file)->Append("0000"));
      EXPECT_OK((*file)->Append(bytes_));
      EXPECT_OK((*file)->OverwriteStart("12"));
      EXPECT_FALSE(StatOf(root + name).ok());
      EXPECT_OK((*file)->Commit());
      EXPECT_EQ(ReadObject(root + name), "1200" + bytes_);
    }
    FileSystemOf(root).Remove(root + "/w");
    FileSystemOf(root).Remove(root);
    EXPECT_THAT(NamesFound("**", root), ElementsAre("a.txt", "w2"));
    FileSystemOf(root).Remove(root + "/w2");
  }
}

TEST_F(Objects, ComeFromAServerThatIgnoresRanges) {
  const std::string url = Roots()[2];
  server_.SetEditor([&](HttpRequest request, HttpReply& reply) {
    request.headers.erase("range");
    if (request.path == "/b/a.txt") reply = ServeFolder(dir_.path(), request);
  });
  EXPECT_EQ(ReadRange(VersionOf(url + "/a.txt"), 70'000, 9),
            bytes_.substr(70'000, 9));

  server_.SetEditor(
      [](const HttpRequest&, HttpReply& reply) { reply.code = 200; });
  EXPECT_EQ(ReadRange(VersionOf(url + "/a.txt"), 7, 9), bytes_.substr(7, 9));

  server_.SetEditor([](const HttpRequest&, HttpReply& reply) {
    reply = {200, {{"ETag", "1"}}, "abc"};
    reply.headers["Content-Length"] =
        absl::StrCat(internal::http::kMostBytesWithoutRanges + 1);
  });
  EXPECT_THAT(ReadObject(url + "/a.txt"), Mentions("a.txt", "ignores Range"));
}

TEST_F(Objects, NeedASizeAndAVersion) {
  const std::string url = Roots()[2] + "/a.txt";
  const auto without = [&](const std::vector<std::string>& headers) {
    server_.SetEditor([=](const HttpRequest&, HttpReply& reply) {
      for (const std::string& header : headers) reply.headers[header] = "";
    });
    return ReadObject(url);
  };
  EXPECT_EQ(without({"ETag"}), bytes_);
  EXPECT_EQ(without({"Last-Modified"}), bytes_);
  EXPECT_EQ(without({"Content-Length"}), bytes_);
  EXPECT_THAT(without({"ETag", "Last-Modified"}), Mentions(url, "neither"));
  EXPECT_THAT(without({"Content-Range", "Content-Length"}),
              Mentions(url, "how large"));
}

TEST_F(Objects, AreReadByManyThreadsOnFewConnections) {
  constexpr int kThreads = 256;
  constexpr int kReads = 10;
  const FileVersion version = VersionOf("s3://b/a.txt");
  const auto file = FileSystemOf(version.path).Open(version);
  std::vector<std::jthread> threads;
  for (int i = 0; i < kThreads; ++i) {
    threads.emplace_back([&, i] {
      for (int read = 0; read < kReads; ++read) {
        std::string bytes(999, '\0');
        EXPECT_OK(file->ReadAt(1000 * i + read, bytes.size(), bytes.data()));
        EXPECT_EQ(bytes, bytes_.substr(1000 * i + read, bytes.size()));
      }
    });
  }
  threads.clear();
  EXPECT_LE(http().connections(), 2 * kThreads);
}

TEST_F(Objects, AreReadByAChildOnItsOwnConnection) {
  const FileVersion version = VersionOf("s3://b/a.txt");
  const pid_t child = fork();
  if (child == 0)
    _exit(ReadRange(version, 5, 9) == bytes_.substr(5, 9) ? 0 : 1);
  int result = -1;
  waitpid(child, &result, 0);
  EXPECT_EQ(result, 0);
  EXPECT_EQ(http().connections(), 2);
  EXPECT_EQ(ReadRange(version, 6, 9), bytes_.substr(6, 9));
  EXPECT_EQ(http().connections(), 2);
}

}  // namespace
}  // namespace isofeed
