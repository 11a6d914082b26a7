// The cache, fingerprints, and files that change.

#include <sys/stat.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <thread>

#include "src/store/derived_store.h"
#include "tests/formats/reading.h"
#include "tests/formats/writers.h"

namespace isofeed {
namespace {

namespace fs = std::filesystem;

class StorageTest : public FilesTest {
 protected:
  // Large enough for its index to be cached.
  static std::string ManyLines(char letter, size_t length) {
    std::string text;
    while (text.size() < 1 << 20) text += std::string(length, letter) + "\n";
    return text;
  }

  Strings CacheEntries() const {
    Strings entries;
    for (const auto& entry : fs::directory_iterator(cache_.path()))
      entries.push_back(entry.path());
    return entries;
  }

  static ino_t InodeOf(const std::string& path) {
    struct stat info = {};
    EXPECT_EQ(stat(path.c_str(), &info), 0);
    return info.st_ino;
  }
};

TEST_F(StorageTest, AnIndexIsBuiltOnceWhenManyStartTogether) {
  const std::string path = dir_.Write("a", ManyLines('a', 15));
  std::atomic<int> builds = 0;
  std::vector<std::thread> ranks;
  for (int rank = 0; rank < 8; ++rank) {
    // They share nothing but the folder, as processes would.
    ranks.emplace_back([&] {
      internal::DerivedStore cache({.cache_dir = cache_.path()});
      const internal::FilePtr file = internal::File::Open(path, "a").value();
      file->set_stamp({1, 2});
      const auto words = cache.Index(*file, "test", [&] {
        ++builds;
        std::this_thread::sleep_for(std::chrono::milliseconds(30));
        return internal::IndexWords{1, 2, 3};
      });
      EXPECT_EQ(words.value().Range(0, 3), (internal::IndexWords{1, 2, 3}));
    });
  }
  for (std::thread& rank : ranks) rank.join();
  EXPECT_EQ(builds, 1);
  EXPECT_EQ(CacheEntries().size(), 1);
}

TEST_F(StorageTest, AnIndexFollowsItsFile) {
  const std::string path = dir_.Write("a", ManyLines('a', 15));
  EXPECT_EQ(Open("a")->size(), 65536);
  ASSERT_EQ(CacheEntries().size(), 1);
  const ino_t first = InodeOf(CacheEntries()[0]);
  EXPECT_EQ(Open("a")->size(), 65536);
  EXPECT_EQ(InodeOf(CacheEntries()[0]), first);
  EXPECT_EQ(std::distance(fs::directory_iterator(dir_.path()), {}), 1);

  // The same size and time.
  const fs::file_time_type time = fs::last_write_time(path);
  dir_.Write("a", ManyLines('b', 31));
  fs::last_write_time(path, time);
  EXPECT_EQ(Open("a")->size(), 32768);
}

TEST_F(StorageTest, ADamagedOrUnusableCacheOnlyCostsTime) {
  dir_.Write("a", ManyLines('a', 15));
  Open("a");
  const std::string entry = CacheEntries().at(0);
  std::fstream(entry, std::ios::in | std::ios::out).seekp(80) << "junk";
  EXPECT_EQ(Load(*Open("a"), {9, 10}).cells[0],
            Strings(2, std::string(15, 'a')));
  fs::resize_file(entry, 1000);
  EXPECT_EQ(Open("a")->size(), 65536);

  const FileIo nowhere = {.cache_dir = dir_ / "a/cache"};
  EXPECT_EQ(Open("a", {.io = nowhere})->size(), 65536);
  EXPECT_THAT(Refusal("b", Deflate("text", kGzip), {.io = nowhere}),
              Mentions("ISOFEED_CACHE_DIR"));
}

TEST_F(StorageTest, DecompressionIsLimited) {
  const std::string gzip = Deflate(ManyLines('a', 15), kGzip);
  EXPECT_THAT(Refusal("a", gzip, {.io = {.max_decompressed_bytes = 100000}}),
              Mentions("a: ", "100000", "max_decompressed_bytes"));
  for (const std::string& entry : CacheEntries())
    EXPECT_EQ(fs::file_size(entry), 0) << entry;
  EXPECT_EQ(Open("a")->size(), 65536);
}

TEST_F(StorageTest, RecordsAreLimited) {
  constexpr uint64_t kLength = (1 << 30) + 1;
  fs::resize_file(dir_.Write("a", TfRecordHeader(kLength)), kLength + 16);
  EXPECT_THAT(ErrorOf(TryOpen("a")),
              Mentions("record 0", "1073741825", "1 GiB"));
  fs::resize_file(dir_.Write("a", TarEntry("a.bin", "", '0', "10000000001")),
                  kLength + 4095);
  EXPECT_THAT(ErrorOf(TryOpen("a")),
              Mentions("record 0", "1073741825", "1 GiB"));
}

TEST_F(StorageTest, PartsDependOnContentAlone) {
  const auto parts = [&](const std::string& folder, const FileIo& io = {}) {
    std::vector<std::pair<uint64_t, uint64_t>> result;
    const SourcePtr source = Open(folder, {.io = io});
    for (const auto& part : source->identity().parts())
      result.emplace_back(
          part.records, source->identity().Fingerprint(result.size()).value());
    return result;
  };
  for (const auto& [first, second] :
       {std::pair("a/0.txt", "a/1.txt"), {"a/x/0.jpg", "a/y/0.jpg"}}) {
    fs::remove_all(dir_ / "a");
    fs::remove_all(dir_ / "moved");
    dir_.Write(first, "one\n");
    dir_.Write(second, "two\n");
    const auto before = parts("a");
    ASSERT_EQ(before.size(), 2);
    fs::copy(dir_ / "a", dir_ / "moved", fs::copy_options::recursive);
    EXPECT_EQ(parts("moved", kUnmapped), before);
    dir_.Write(second, "owt\n");
    EXPECT_EQ(parts("a")[0], before[0]);
    EXPECT_NE(parts("a")[1], before[1]);
  }
}

TEST_F(StorageTest, AFileThatShrinksIsNamedAndNotMasked) {
  const Strings files = {
      ManyLines('a', 15), TfRecords(Strings(1000, std::string(99, 'a'))),
      Tar({{"a.txt", "a"}, {"b.txt", std::string(99999, 'b')}}),
      Npy("'|u1'", "(1000, 100)", std::string(100000, 'a'))};
  for (const std::string& bytes : files) {
    for (const FileIo& io : {FileIo(), kUnmapped}) {
      const std::string path = dir_.Write("a", bytes);
      const SourcePtr source = Open("a", {.io = io});
      fs::resize_file(path, 5000);
      const absl::Status status = Load(*source, {source->size() - 1}).status[0];
      EXPECT_THAT(ErrorOf(status), Mentions("a: shrank", "5000"));
      EXPECT_FALSE(absl::IsDataLoss(status));
      // It stands for the rows that were read before the cut but copied after.
      EXPECT_EQ(source->stored()->ConfirmReads(false).ok(),
                io.access == FileIo::Access::kRead);
    }
  }
}

TEST_F(StorageTest, AFileThatVanishesIsNamed) {
  for (const FileIo& io : {FileIo(), kUnmapped}) {
    const std::string path = dir_.Write("a", "text");
    const SourcePtr source = Open("a", {.io = io});
    fs::remove(path);
    absl::Status status = LoadAll(*source).status[0];
    status.Update(source->stored()->ConfirmReads(/*thorough=*/true));
    EXPECT_THAT(ErrorOf(status), Mentions("a: vanished"));
  }
}

}  // namespace
}  // namespace isofeed
