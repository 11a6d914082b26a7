// s3:// paths against a real store, which checks signatures.

#include "tests/remote/minio.h"

#include <filesystem>

#include "isofeed/pipeline/prepare.h"
#include "isofeed/pipeline/spec.h"
#include "src/store/http/bucket_upload.h"
#include "src/store/http/url.h"
#include "tests/formats/writers.h"
#include "tests/remote/served_folder.h"

namespace isofeed {
namespace {

class OnMinio : public testing::Test {
 protected:
  void SetUp() override {
    if (!Minio::IsInstalled()) GTEST_SKIP() << Minio::kHowToInstall;
  }

  std::unique_ptr<Minio> StartMinio(bool tls = false) {
    auto minio = std::make_unique<Minio>(tls);
    minio->environment().Set("ISOFEED_CACHE_DIR", dir_ / "cache");
    return minio;
  }

  // `source` is the text of a stage, with ROOT in place of its root.
  static Dataset Job(std::string source, const std::string& root) {
    source.replace(source.find("ROOT"), 4, "name: 'data' root: '" + root + "'");
    return ParseSpec(absl::StrCat("seed: 5 stages { ", source,
                                  " } stages { shuffle {} } "
                                  "stages { batch { size: 2 } }"))
        .value();
  }

  // Both checksums agree, and each place takes the other's checkpoint and
  // recording.
  void ExpectTheSame(const std::string& source, const std::string& local,
                     const std::string& remote) {
    SCOPED_TRACE(source);
    const std::string recording = dir_ / "recording";
    const Tally wanted = TallyOf(Job(source, local), {.epochs = 2});
    ASSERT_GT(wanted.elements, 0);
    for (const auto& [first, second] :
         {std::pair{local, remote}, {remote, local}}) {
      EXPECT_EQ(
          TallyOf(Job(source, first), {.epochs = 2, .record_to = recording}),
          wanted);
      const Recording recorded = Recording::Open(recording).value();
      EXPECT_OK(recorded.LoadDataset());
      EXPECT_EQ(TallyOf(recorded.LoadDataset({}, second).value(),
                        {.replay = recorded}),
                wanted);

      IterateOptions options = {.epochs = 2,
                                .checksums = Checksums::kOrderAndContent};
      Iterator start = Job(source, first).Iterate(options).value();
      Drain(start, 1);
      options.resume = start.Save().value();
      EXPECT_EQ(start.tally() + TallyOf(Job(source, second), options), wanted);
    }
  }

  TempDir dir_;
};

TEST_F(OnMinio, EachFormatIsAsFromDisk) {
  const auto minio = StartMinio();
  const std::string tokens = Raw<uint16_t>({1, 2, 3, 4, 5, 6});
  const std::string npy = Npy("'<u2'", "(3, 2)", tokens);
  const std::string example = Example({{"label", Int64s({7})}});
  const std::string mds = Mds({{"text", "str"}}, {{"a"}, {"bc"}, {"def"}});
  for (const auto& [name, bytes] : Entries{
           {"a.npy", npy},
           {"a.npz", Zip({{"x.npy", npy}}, ZipStyle::kDeflated)},
           {"a-idx1", std::string("\0\0\x08\x01\0\0\0\x03", 8) + "abc"},
           {"year=2026/a b+é.tfrecord", TfRecords({example, example})},
           {"year=2026/b.tfrecord.gz", Deflate(TfRecords({example}), kGzip)},
           {"a.tar", Tar({{"1.txt", "a"}, {"2.txt", "b"}, {"3.txt", "c"}})},
           {"pair.bin", tokens},
           {"pair.idx", MegatronIdx({1, 2, 3}, {0, 1, 2, 3})},
           {"raw.bin", tokens},
           {"a.txt.zst", Zstd("one\ntwo\nthree\n")},
           {"a.jsonl", "{\"n\": 1}\n{\"n\": 2}\n{\"n\": 3}\n"},
           {"mds/a.mds", mds},
           {"mds/index.json", MdsIndex({"a.mds"})},
           {"pets/cat/1.jpg", "a"},
           {"pets/cat/2.jpg", "bc"},
           {"pets/dog/1.jpg", "def"},
           {"pets/dog/2.jpg", "ghij"}})
    dir_.Write("data/" + name, bytes);
  ASSERT_OK(Prepare(Range(9).Snapshot(dir_ / "data/snapshot")));
  Minio::Upload(dir_ / "data", "s3://bucket/data");
  for (const char* source :
       {"files { ROOT paths: 'a.npy' }", "files { ROOT paths: 'a.npz' }",
        "files { ROOT paths: 'a-idx1' }", "files { ROOT paths: 'year=*/*' }",
        "files { ROOT paths: 'a.tar' }", "files { ROOT paths: 'pair' }",
        "files { ROOT paths: 'a.txt.zst' }", "files { ROOT paths: 'mds' }",
        "files { ROOT paths: 'pets' }", "files { ROOT paths: 'snapshot' }",
        "files { ROOT paths: 'a.jsonl' }",
        "files { ROOT paths: 'a.jsonl' features { name: 'n' } }",
        "files { ROOT paths: 'pets' format: WHOLE_FILES }",
        "files { ROOT paths: 'pets' format: PARALLEL_FOLDERS }",
        "tokens { ROOT paths: 'raw.bin' length: 2 dtype: UINT16 }"})
    ExpectTheSame(source, dir_ / "data", "s3://bucket/data");
  ExpectTheSame(
      "files { ROOT paths: 'raw.bin' format: FIXED_LENGTH "
      "features { name: 'x' dtype: UINT16 } }",
      dir_ / "data", "s3://bucket/data");
}

TEST_F(OnMinio, TablesAreAsFromDisk) {
  const std::string data = internal::http::FirstVariable({"ISOFEED_TEST_DATA"});
  if (data.empty()) GTEST_SKIP() << "ISOFEED_TEST_DATA is not set";
  const auto minio = StartMinio();
  for (const char* folder : {"/parquet", "/arrow", "/csv", "/save_to_disk"})
    Minio::Upload(data + folder, absl::StrCat("s3://bucket", folder));
  for (const char* source :
       {"files { ROOT paths: 'parquet/alltypes_plain.parquet' }",
        "files { ROOT paths: 'parquet/made_huggingface_image.parquet' }",
        "files { ROOT paths: 'save_to_disk/made_dict/train' }",
        "files { ROOT paths: 'csv/input1_format1.csv' format: CSV }"})
    ExpectTheSame(source, data, "s3://bucket");
}

TEST_F(OnMinio, SnapshotsAndIndexesAreWrittenThere) {
  const auto minio = StartMinio();
  dir_.Write("text/1.txt", VariedBytes(2000));
  dir_.Write("text/2.txt", VariedBytes(3000));
  Minio::Upload(dir_ / "text", "s3://bucket/text");
  const auto stored = [] {
    return Files(
               "s3://bucket/text",
               {.name = "data", .io = {.prepared_dir = "s3://bucket/indexes"}})
        .Snapshot("s3://bucket/rows")
        .Batch(50);
  };
  const auto local = [&] {
    return TallyOf(Files(dir_ / "text", {.name = "data"}).Batch(50));
  };
  ASSERT_OK(Prepare(stored()));
  EXPECT_THAT(NamesFound("s3://bucket/indexes"),
              testing::Contains(testing::EndsWith("catalog")));
  EXPECT_EQ(TallyOf(stored()), local());
  EXPECT_EQ(TallyOf(Files("s3://bucket/rows", {.name = "data"}).Batch(50)),
            local());

  // The part of a changed input is made again, and the old one is removed.
  const size_t objects = NamesFound("s3://bucket/rows").size();
  const internal::FileVersion before = VersionOf("s3://bucket/text/2.txt");
  dir_.Write("text/2.txt", VariedBytes(2999) + "x");
  Minio::Upload(dir_ / "text", "s3://bucket/text");
  EXPECT_THAT(ReadRange(before, 0, 1), Mentions("changed while in use"));
  EXPECT_EQ(TallyOf(stored()), local());
  EXPECT_EQ(NamesFound("s3://bucket/rows").size(), objects);

  // A listing has milliseconds in its times, and a header does not.
  const internal::FileStatus alone = VersionOf(before.path).status;
  const auto found = internal::FindPaths({"s3://bucket/text"}, "");
  EXPECT_TRUE(VersionOf(before.path).status == alone);
}

TEST_F(OnMinio, LargeObjectsGoInParts) {
  const auto minio = StartMinio();
  constexpr size_t kSmallestPart = 5 << 20;
  const std::string bytes = VariedBytes(2 * kSmallestPart + 7);
  const auto file = internal::http::StartUpload(
      internal::http::S3Service(), "s3://bucket/a=b", kSmallestPart);
  ASSERT_OK(file);
  EXPECT_OK((*file)->Append(bytes));
  EXPECT_OK((*file)->Commit());
  EXPECT_THAT(VersionOf("s3://bucket/a=b").status.tag, testing::EndsWith("-3"));
  EXPECT_TRUE(ReadObject("s3://bucket/a=b") == bytes);
}

TEST_F(OnMinio, TheCertificateAndTheSignatureAreChecked) {
  const auto minio = StartMinio(/*tls=*/true);
  dir_.Write("text/a", "one\n");
  Minio::Upload(dir_ / "text", "s3://bucket");
  EXPECT_EQ(ReadObject("s3://bucket/a"), "one\n");

  RemoteEnvironment& environment = minio->environment();
  environment.Set("AWS_CA_BUNDLE", "");
  EXPECT_THAT(ReadObject("s3://bucket/a"),
              Mentions("s3://bucket/a", "certificate", "SSL_CERT_FILE"));
  EXPECT_THAT(ReadObject(minio->url() + "/bucket/a"), Mentions("certificate"));
  environment.Set("SSL_CERT_FILE", minio->authority_file());
  EXPECT_EQ(ReadObject("s3://bucket/a"), "one\n");

  environment.Set("AWS_SECRET_ACCESS_KEY", "another");
  EXPECT_THAT(ReadObject("s3://bucket/a"),
              Mentions("SignatureDoesNotMatch", "AWS_ACCESS_KEY_ID"));

  // The certificate is for the address, and not for this name of it.
  environment.Set(
      "AWS_ENDPOINT_URL",
      "https://localhost" + minio->url().substr(minio->url().rfind(':')));
  EXPECT_THAT(ReadObject("s3://bucket/a"), Mentions("certificate"));
}

}  // namespace
}  // namespace isofeed
