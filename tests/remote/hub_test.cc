// hf:// paths, against an imitation of the Hugging Face Hub.

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <set>

#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "src/store/http/url.h"
#include "src/store/stamp.h"
#include "tests/remote/served_folder.h"

namespace isofeed {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

// One data set, "me/set". Each commit is a folder. The ObjectServer plays the
// network that delivers large files, at addresses that expire.
class Hub : public ServedFolder {
 protected:
  Hub() {
    Set("HF_ENDPOINT", hub_.url());
    server_.SetEditor([this](const HttpRequest& request, HttpReply& reply) {
      if (request.Parameter("Signature") != absl::StrCat("HIDDEN", era_.load()))
        reply = {403};
    });
    Push({{"README.md", "small"},
          {"data/1.txt", bytes_},
          {"data/2.txt", "two\n"},
          {"data/more/3 +.txt", "three\n"}});
  }

  // Returns the new commit.
  std::string Push(const Fields& files) {
    const std::lock_guard lock(mutex_);
    head_ = absl::StrFormat("%040x", ++commits_);
    for (const auto& [name, bytes] : files)
      dir_.Write(absl::StrCat(head_, "/", name), bytes);
    return head_;
  }

  size_t TakeCount(const std::string& part) {
    return std::ranges::count_if(hub_.TakeRequests(),
                                 [&](const HttpRequest& request) {
                                   return absl::StrContains(request.path, part);
                                 });
  }

  std::string EntryOf(const std::string& commit, const std::string& name) {
    const std::string path = dir_ / (commit + "/" + name);
    if (!fs::exists(path)) return "";
    const bool folder = fs::is_directory(path);
    const std::string bytes = folder ? "" : ReadWholeFile(path);
    return absl::StrFormat(R"({"type":"%s","oid":"%s","size":%d,"path":"%s"})",
                           folder ? "directory" : "file",
                           internal::Stamp().With(bytes).ToHex(), bytes.size(),
                           name);
  }

  // A page holds one entry.
  HttpReply Tree(const std::string& commit, const std::string& folder,
                 const HttpRequest& request) {
    const fs::path top = dir_ / commit;
    if (!fs::is_directory(top / folder))
      return {404, {{"X-Error-Code", "EntryNotFound"}}};
    const std::string recursive = request.Parameter("recursive");
    std::set<std::string> names;
    for (fs::recursive_directory_iterator entry(top / folder), end;
         entry != end; ++entry) {
      if (entry.depth() == 0 || recursive == "true")
        names.insert(entry->path().lexically_relative(top));
    }
    const auto name = names.upper_bound(request.Parameter("cursor"));
    HttpReply reply = {200, {}, "[" + EntryOf(commit, *name) + "]"};
    if (*name != *names.rbegin())
      reply.headers["Link"] = absl::StrCat(
          "<", hub_.url(), request.path, "?recursive=", recursive,
          "&cursor=", internal::http::PercentEncode(*name), ">; rel=\"next\"");
    return reply;
  }

  HttpReply Answer(HttpRequest request) {
    const std::lock_guard lock(mutex_);
    if (gated_ && request.Header("authorization") != "Bearer hf_HIDDEN")
      return {401, {{"X-Error-Code", "GatedRepo"}}};
    absl::string_view rest = request.path;
    const auto is = [&](const char* start) {
      return absl::ConsumePrefix(&rest, start);
    };
    if (is("/api/datasets/me/set/revision/")) {
      if (rest != "main" && rest != "refs/convert/parquet")
        return {404, {{"X-Error-Code", "RevisionNotFound"}}};
      return {200, {}, absl::StrCat(R"({"sha":")", head_, "\"}")};
    }
    if (is("/api/datasets/me/set/paths-info/")) {
      const std::string name =
          internal::http::PercentDecode(request.body.substr(6));
      return {200, {}, "[" + EntryOf(std::string(rest), name) + "]"};
    }
    if (is("/api/datasets/me/set/tree/"))
      return Tree(std::string(rest.substr(0, 40)),
                  std::string(absl::StripPrefix(rest.substr(40), "/")),
                  request);
    if (is("/api/resolve-cache")) {
      request.path = std::string(rest);
      return ServeFolder(dir_.path(), request);
    }
    if (!is("/datasets/me/set/resolve"))
      return {401, {{"X-Error-Code", "RepoNotFound"}}};
    const std::string path =
        internal::http::PercentEncode(std::string(rest), "/");
    if (path.ends_with(".md"))
      return {307, {{"Location", "/api/resolve-cache" + path}}};
    return {302,
            {{"Location", absl::StrCat(http().url(), path, "?Signature=HIDDEN",
                                       era_.load())}}};
  }

  const std::string root_ = "hf://datasets/me/set";
  std::atomic<int> era_ = 0;
  std::atomic<bool> gated_ = false;
  std::mutex mutex_;
  int commits_ = 0;
  std::string head_;
  HttpServer hub_{
      [this](const HttpRequest& request) { return Answer(request); }};
};

TEST_F(Hub, FindsAndReadsFilesAsOnDisk) {
  for (const char* pattern : {".", "data", "data/*.txt", "**/*.txt", "*.md",
                              "data/{2,1}.txt", "*/more/*"})
    EXPECT_EQ(NamesFound(pattern, root_), NamesFound(pattern, dir_ / head_));
  EXPECT_EQ(ReadObject(root_ + "/README.md"), "small");
  EXPECT_EQ(ReadObject(root_ + "@refs/convert/parquet/data/2.txt"), "two\n");
  EXPECT_EQ(ReadObject(root_ + "@refs%2Fconvert%2Fparquet/data/2.txt"),
            "two\n");
  hub_.FailAtRandom(0.1);
  const auto epoch = [](const std::string& folder) {
    return TallyOf(Files(folder + "/data", {.name = "data"}).Batch(1000),
                   {.steps = 2});
  };
  EXPECT_EQ(epoch(root_), epoch(dir_ / head_));
}

TEST_F(Hub, IsAskedForAnAddressOnceUntilThatExpires) {
  const internal::FileVersion version = VersionOf(root_ + "/data/1.txt");
  for (int era = 0; era < 2; ++era) {
    era_ = era;
    std::vector<std::jthread> threads;
    for (int i = 0; i < 16; ++i) {
      threads.emplace_back([&, i] {
        EXPECT_EQ(ReadRange(version, 9 * i, 9), bytes_.substr(9 * i, 9));
      });
    }
    threads.clear();
    EXPECT_EQ(TakeCount("/resolve/"), 1);
  }
}

TEST_F(Hub, KeepsASourceOnItsCommit) {
  const std::string old_commit = head_;
  const internal::FileVersion one = VersionOf(root_ + "/data/1.txt");
  const internal::FileVersion two = VersionOf(root_ + "/data/2.txt");
  Push({{"data/1.txt", bytes_}, {"data/2.txt", "TWO\n"}});
  EXPECT_EQ(ReadRange(two, 0, 4), "two\n");
  EXPECT_EQ(ReadObject(two.path), "two\n");

  // Opening a source again finds the new commit.
  EXPECT_THAT(NamesFound("**", root_), ElementsAre("data/1.txt", "data/2.txt"));
  EXPECT_EQ(ReadObject(two.path), "TWO\n");
  EXPECT_EQ(ReadRange(two, 0, 4), "two\n");
  EXPECT_EQ(ReadObject(root_ + "@" + old_commit + "/data/2.txt"), "two\n");
  EXPECT_EQ(VersionOf(one.path).status.changed_ns, one.status.changed_ns);
  EXPECT_NE(VersionOf(two.path).status.changed_ns, two.status.changed_ns);
  EXPECT_THAT(ReadRange({two.path,
                         two.name,
                         {.size = 4, .modified_ns = two.status.modified_ns}},
                        0, 4),
              Mentions("changed while in use"));
}

TEST_F(Hub, GetsTheTokenAndNoOtherHostDoes) {
  gated_ = true;
  const std::string path = root_ + "/data/2.txt";
  EXPECT_THAT(ReadObject(path), Mentions(path, "GatedRepo", "set HF_TOKEN"));
  Set("HF_TOKEN", "hf_HIDDEN");
  EXPECT_EQ(ReadObject(path), "two\n");
  EXPECT_EQ(ReadObject(root_ + "/README.md"), "small");
  for (const HttpRequest& request : http().TakeRequests())
    EXPECT_EQ(request.Header("authorization"), "");

  // The file is read again after a refusal, as the user may have logged in.
  Set("HF_TOKEN", "");
  Set("HF_TOKEN_PATH", dir_.Write("token", "hf_old\n"));
  gated_ = false;
  EXPECT_EQ(ReadObject(path), "two\n");
  gated_ = true;
  dir_.Write("token", "hf_HIDDEN\n");
  EXPECT_EQ(ReadObject(path), "two\n");
}

TEST_F(Hub, NamesWhatIsWrongWithAPath) {
  const auto error = [](const std::string& path) {
    return FailureOf(Files(path).Batch(1));
  };
  EXPECT_THAT(error("hf://me/set/data"), Mentions("hf://datasets/"));
  EXPECT_THAT(error("hf://datasets/set"), Mentions("OWNER/NAME"));
  EXPECT_THAT(error(root_ + "@v9/data"), Mentions("RevisionNotFound", "@"));
  EXPECT_THAT(error(root_ + "/none/*"), Mentions("no file matches"));
  EXPECT_THAT(FailureOf(Range(3).Snapshot(root_ + "/s").Batch(1)),
              Mentions("only s3:// and gs:// can be written"));
}

}  // namespace
}  // namespace isofeed
