// Files that other software wrote. ISOFEED_TEST_DATA names their folder.

#include <zlib.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <map>

#include "tests/formats/reading.h"
#include "tests/formats/writers.h"

namespace isofeed {
namespace {

class PublicFilesTest : public FilesTest {
 protected:
  void SetUp() override {
    const char* folder = std::getenv("ISOFEED_TEST_DATA");
    if (folder == nullptr || *folder == '\0')
      GTEST_SKIP() << "ISOFEED_TEST_DATA is not set";
    folder_ = folder;
  }

  std::string Path(const std::string& name) const {
    return folder_ + "/" + name;
  }

 private:
  std::string folder_;
};

// The cells, record after record.
std::string Joined(const SourcePtr& source) {
  const Loaded loaded = LoadAll(*source);
  std::string bytes;
  for (size_t row = 0; row < source->size(); ++row) {
    EXPECT_OK(loaded.status[row]);
    for (const Strings& column : loaded.cells) bytes += column[row];
  }
  return bytes;
}

uint32_t Crc32(const SourcePtr& source) {
  const std::string bytes = Joined(source);
  return crc32(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

template <typename T>
int64_t Sum(const Strings& cells) {
  int64_t sum = 0;
  for (const std::string& cell : cells) {
    for (size_t at = 0; at < cell.size(); at += sizeof(T)) {
      T value;
      std::memcpy(&value, &cell[at], sizeof(T));
      sum += value;
    }
  }
  return sum;
}

TEST_F(PublicFilesTest, Arrays) {
  const struct {
    std::string file;
    std::string name;
    uint64_t rows;
    std::string type;
    uint32_t crc;
  } arrays[] = {
      {"npy/chessboard_RGB_U8.npy", "value", 200, "uint8[200,3]", 0xc1756a31},
      {"npy/data_float32_scalar_corder.npy", "value", 1, "float32[]",
       0xe4cb510a},
      {"npy/data_int16_2x3_forder.npy", "value", 2, "int16[3]", 0x5ff490a6},
      {"npy/example_bool_standard.npy", "value", 2, "bool[3,4]", 0x7db7c636},
      {"npy/example_c64_little_endian_standard.npy", "value", 2,
       "float64[3,4,2]", 0x93dd256a},
      {"npy/example_f64_big_endian_fortran.npy", "value", 2, "float64[3,4]",
       0x5941b5ab},
      {"npy/example_f64_little_endian_standard.npy", "value", 2, "float64[3,4]",
       0x5941b5ab},
      {"npy/gen-empty.npy", "value", 0, "int32[3]", 0x00000000},
      {"npy/gen-v2.npy", "value", 3, "float16[4]", 0xa2a08378},
      {"npy/nans_inf.npy", "value", 4, "float64[]", 0xe54b683f},
      {"npy/rel_breitwigner_pdf_sample_data_ROOT.npy", "value", 1203,
       "float64[4]", 0x73c5f535},
      {"npy/unicode.npy", "value", 1, "uint32[8]", 0xa539fdb1},
      {"npy/win64python2.npy", "value", 2, "float64[]", 0xafa5044f},
      {"npz/carex_19_data.npz", "R", 2, "uint8[2]", 0xeeff88ef},
      {"npz/carex_19_data.npz", "Q", 60, "uint8[60]", 0xd871a2a6},
      {"npz/carex_19_data.npz", "B", 60, "float64[2]", 0xb338920b},
      {"npz/carex_19_data.npz", "A", 60, "float64[60]", 0x18f60ed7},
      {"npz/compressed.npz", "ints", 4, "int64[]", 0x9c692600},
      {"npz/compressed.npz", "floats", 2, "float64[1]", 0x7ba3895f},
      {"npz/fftpack-test.npz", "x5", 64, "float64[]", 0x1a4382bd},
      {"npz/fftpack-test.npz", "__version__", 1, "uint8[3]", 0xf7366f35},
      {"npz/fftpack-test.npz", "x7", 256, "float64[]", 0xf1df9578},
      {"npz/fftpack-test.npz", "x6", 128, "float64[]", 0x6046f608},
      {"npz/fftpack-test.npz", "x1", 15, "float64[]", 0xece1ddf3},
      {"npz/fftpack-test.npz", "x0", 11, "float64[]", 0x69cb11d0},
      {"npz/fftpack-test.npz", "__header__", 1, "uint8[75]", 0xab8193c2},
      {"npz/fftpack-test.npz", "__globals__", 0, "float64[]", 0x00000000},
      {"npz/fftpack-test.npz", "x2", 16, "float64[]", 0xc5f394be},
      {"npz/fftpack-test.npz", "x4", 32, "float64[]", 0x62c0ead6},
      {"npz/fftpack-test.npz", "x3", 17, "float64[]", 0xd9b7a496},
      {"npz/fftpack-test.npz", "y1", 15, "float64[]", 0x746fad0f},
      {"npz/fftpack-test.npz", "y0", 11, "float64[]", 0x3736d6cd},
      {"npz/fftpack-test.npz", "y3", 17, "float64[]", 0x798512ea},
      {"npz/fftpack-test.npz", "y2", 16, "float64[]", 0x34cae8ce},
      {"npz/fftpack-test.npz", "y5", 64, "float64[]", 0xf848d7ab},
      {"npz/fftpack-test.npz", "y4", 32, "float64[]", 0x5862e58a},
      {"npz/fftpack-test.npz", "y7", 256, "float64[]", 0x89fe3069},
      {"npz/fftpack-test.npz", "y6", 128, "float64[]", 0xeb58bbef},
      {"npz/gen-zip64-stored.npz", "x", 10, "float32[6]", 0x6fe41d32},
      {"npz/gen-zip64-stored.npz", "y", 10, "int64[]", 0x5e85e4a4},
      {"npz/uncompressed.npz", "ints", 4, "int64[]", 0x9c692600},
      {"npz/uncompressed.npz", "floats", 2, "float64[1]", 0x7ba3895f},
  };
  for (const auto& array : arrays) {
    SCOPED_TRACE(array.file + " " + array.name);
    const SourcePtr source =
        Open(Path(array.file), {.features = {{array.name}}});
    EXPECT_EQ(source->size(), array.rows);
    EXPECT_EQ(ToString(source->schema()), array.name + ": " + array.type);
    EXPECT_EQ(Crc32(source), array.crc);
  }
  EXPECT_EQ(ToString(Open(Path("npy/gen-v3.npy"))->schema()),
            "名: int32[], λ: float32[]");
  EXPECT_EQ(Crc32(Open(Path("npy/gen-v3.npy"))), 0x8ce228c9);
  EXPECT_EQ(Crc32(Open(Path("npy/structured.npy"))), 0x48562f64);
  for (const char* pickle : {"npy/py3-objarr.npy", "npz/py2-objarr.npz"})
    EXPECT_THAT(ErrorOf(TryOpen(Path(pickle))),
                Mentions(pickle, "unsupported dtype", "|O"));
  const Strings labels = Column(Open(Path("idx/t10k-labels-idx1-ubyte")));
  EXPECT_EQ(labels.size(), 10000);
  EXPECT_EQ(labels[0], "\7");
  EXPECT_EQ(Sum<uint8_t>(labels), 44434);
}

TEST_F(PublicFilesTest, TokensAndText) {
  const Strings news =
      Column(Open(Path("megatron/ag_news_prompt_targets_document.bin")));
  EXPECT_EQ(news.size(), 100);
  EXPECT_EQ(news[0], Raw<int32_t>({126148, 2}));
  EXPECT_EQ(Sum<int32_t>(news), 14880120);
  const Strings web = Column(Open(Path("megatron/openwebtext40.idx")));
  EXPECT_EQ(web.size(), 40);
  EXPECT_EQ(web[1].size(), 2 * 918);
  EXPECT_EQ(Sum<uint16_t>(web), 50992697);
  EXPECT_EQ(Sum<uint16_t>(Column(OpenTokens(Path("megatron/openwebtext40.bin"),
                                            {.length = 50311}))),
            50992697);
  const Strings windows =
      Column(OpenTokens(Path("nanogpt/shakespeare_char_val.bin"),
                        {.length = 10, .dtype = DType::kUint16}));
  EXPECT_EQ(windows.size(), 11154);
  EXPECT_EQ(Sum<uint16_t>(windows), 4011099);

  const SourcePtr lines = Open(Path("text/tinyshakespeare.txt"));
  EXPECT_EQ(lines->size(), 40000);
  std::string text;
  for (const std::string& line : Column(lines)) text += line + "\n";
  EXPECT_TRUE(text == ReadWholeFile(Path("text/tinyshakespeare.txt")));
}

uint32_t Crc32(const Strings& cells) {
  uLong crc = 0;
  for (const std::string& cell : cells)
    crc = crc32(crc, reinterpret_cast<const Bytef*>(cell.data()), cell.size());
  return crc;
}

TEST_F(PublicFilesTest, CompressedJsonl) {
  const auto field = [&](const std::string& file, const char* name) {
    return Column(
        Open(Path(file), {.format = FileFormat::kJsonl, .features = {{name}}}));
  };
  EXPECT_EQ(Crc32(Open(Path("jsonl/made_two_frames.jsonl.zst"))), 0xef576225);
  EXPECT_EQ(Crc32(field("jsonl/made_two_frames.jsonl.zst", "text")),
            0x5626b14a);
  EXPECT_EQ(field("jsonl/made_two_frames.jsonl.zst", "id").size(), 100);
  EXPECT_EQ(Crc32(Open(Path("jsonl/test.jsonl.zst"))), 0x0b3531bf);
  EXPECT_EQ(Crc32(field("jsonl/test.jsonl.zst", "message")), 0x0d1ee7ea);
  EXPECT_EQ(Crc32(Open(Path("jsonl/test_file.json.xz"))), 0xd2e32d7c);
  const SourcePtr all =
      Open(Path("jsonl/test_file.json.xz"),
           {.format = FileFormat::kJsonl, .features = {{"*"}}});
  for (const char* name :
       {"tokens", "tokens.lengths", "labels", "answers.text", "id"})
    EXPECT_EQ(Column(all, name).size(), 10);
}

TEST_F(PublicFilesTest, MdsShards) {
  const struct {
    const char* path;
    uint64_t rows;
    int64_t ids;
    int64_t tokens;
    uint32_t text_crc;
  } sources[] = {{"mds/plain", 30, 435, 1485, 0xddcce8c5},
                 {"mds/plain/index.json", 30, 435, 1485, 0xddcce8c5},
                 {"mds/plain/shard.00000.mds", 23, 253, 822, 0xa91bdc16},
                 {"mds/plain/shard.00001.mds", 7, 182, 663, 0x205525ac},
                 {"mds/zstd", 30, 435, 1485, 0xddcce8c5},
                 {"mds/zstd/index.json", 30, 435, 1485, 0xddcce8c5},
                 {"mds/zstd/shard.00000.mds.zstd", 30, 435, 1485, 0xddcce8c5}};
  for (const auto& expected : sources) {
    SCOPED_TRACE(expected.path);
    const SourcePtr source = Open(Path(expected.path));
    EXPECT_EQ(
        ToString(source->schema()),
        "blob: uint8[-1], fixed: float32[2,3], id: int64[], image: uint8[-1], "
        "meta: uint8[-1], text: uint8[-1], tokens: uint16[-1]");
    EXPECT_EQ(source->size(), expected.rows);
    EXPECT_EQ(Sum<int64_t>(Column(source, "id")), expected.ids);
    EXPECT_EQ(Sum<uint16_t>(Column(source, "tokens")), expected.tokens);
    EXPECT_EQ(Crc32(Column(source, "text")), expected.text_crc);
    EXPECT_THAT(Column(source, "image"),
                testing::Each(testing::StartsWith("\x89PNG")));
  }
}

TEST_F(PublicFilesTest, TablesAndShardsAreNotTokensUnderAnyName) {
  for (const auto& [folder, named] :
       {std::pair("arrow", "Arrow"), {"parquet", "Parquet"}}) {
    for (const auto& entry :
         std::filesystem::directory_iterator(Path(folder))) {
      if (!entry.is_regular_file()) continue;
      const std::string bytes = ReadWholeFile(entry.path());
      // Only the name tells a Parquet file that does not start with a page.
      const bool has_page = !bytes.starts_with("PAR1") || bytes[4] == '\x15';
      const std::string name = has_page ? "a.bin" : "a.parquet";
      dir_.Write(name, bytes);
      EXPECT_THAT(
          ErrorOf(TryTokens(name, {.length = 1, .dtype = DType::kUint8})),
          Mentions(named))
          << entry.path();
    }
  }
}

TEST_F(PublicFilesTest, TfRecords) {
  const struct {
    std::string file;
    uint64_t records;
    uint32_t crc;
    size_t keys;
    std::map<std::string, int64_t> sums;
  } files[] = {
      {"tfrecord/cifar10_train.tfrecord", 128, 0xc74715d0, 3, {{"label", 622}}},
      {"tfrecord/deepconsensus-test.tfrecord.gz",
       203,
       0xd742886e,
       8,
       {{"ccs_base_quality_scores", 859457},
        {"label/shape", 20300},
        {"subreads/num_passes", 2233},
        {"subreads/shape", 37758},
        {"window_pos", 1252639}}},
      {"tfrecord/example.tfrecord", 4, 0xc559079f, 3, {{"x_int", 7800}}},
      {"tfrecord/penguin-train.gz", 234, 0x0f703e93, 5, {{"species", 224}}},
      {"tfrecord/penguin-train.zlib", 234, 0x0f703e93, 5, {{"species", 224}}},
      {"tfrecord/sequence-train.gz", 10500, 0xe015c6fc, 3, {{"i", 49612500}}},
      {"tfrecord/sequence_example.tfrecord",
       4,
       0x3da3060a,
       6,
       {{"x_int", 7800}, {"x_int_seq", 56800}}},
      {"tfrecord/taxi-eval.gz",
       424,
       0xac3985b8,
       18,
       {{"dropoff_census_tract", 5211607178887},
        {"dropoff_community_area", 9090},
        {"pickup_community_area", 9331},
        {"trip_seconds", 321540},
        {"trip_start_day", 1684},
        {"trip_start_hour", 5813},
        {"trip_start_month", 2717},
        {"trip_start_timestamp", 597584275200}}},
      {"tfrecord/taxi-external.gz",
       5012,
       0xbca6fe83,
       18,
       {{"pickup_community_area", 112692},
        {"trip_start_day", 20997},
        {"trip_start_hour", 68600},
        {"trip_start_month", 32959},
        {"trip_start_timestamp", 7059424672800}}},
      {"tfrecord/test_reads.fastq.tfrecord", 4, 0x99c4a5cb, 0, {}},
      {"tfrecord/test_reads.fastq.tfrecord.gz", 4, 0x99c4a5cb, 0, {}},
      {"tfrecord/test_samples.vcf.golden.tfrecord", 753, 0x42205155, 0, {}},
  };
  for (const auto& expected : files) {
    SCOPED_TRACE(expected.file);
    EXPECT_EQ(Crc32(Open(Path(expected.file), {.raw = true})), expected.crc);
    const SourcePtr source = Open(Path(expected.file));
    EXPECT_EQ(source->size(), expected.records);
    size_t keys = 0;
    for (const Feature& feature : source->schema())
      keys += feature.name != "value" && !feature.name.ends_with(".lengths");
    EXPECT_EQ(keys, expected.keys) << ToString(source->schema());
    for (const absl::Status& status : LoadAll(*source).status)
      ASSERT_OK(status);
    for (const auto& [key, sum] : expected.sums)
      EXPECT_EQ(Sum<int64_t>(Column(source, key)), sum) << key;
  }
  const Strings seconds =
      Column(Open(Path("tfrecord/taxi-external.gz")), "trip_seconds");
  EXPECT_EQ(std::count(seconds.begin(), seconds.end(), ""), 1);
}

TEST_F(PublicFilesTest, TarFiles) {
  const struct {
    std::string file;
    uint64_t samples;
    Strings fields;
    std::string first_key_end;
    uint32_t crc;
  } files[] = {
      {"webdataset/256_ObjectCategories.tar",
       6,
       {"jpg"},
       "256_ObjectCategories/257.clutter/257_0002",
       0x8d1bc277},
      {"webdataset/7z_long_path.tar",
       1,
       {"txt"},
       "ong_folder_name/test",
       0x00000000},
      {"webdataset/base-256-size.tar", 1, {"txt"}, "test", 0xaf083b2d},
      {"webdataset/compressed.tar",
       3,
       {"txt.gz"},
       "compressed/0001",
       0x4bc61298},
      {"webdataset/gen-gnu-long-5.tar",
       5,
       {"cls", "seg.txt"},
       "directory_name_/0000",
       0x5c6fa87f},
      {"webdataset/long-name.tar",
       1,
       {"txt"},
       "z/foobarbaz/filename",
       0xe07ebb60},
      {"webdataset/sample.tar", 90, {"cls", "png"}, "10", 0x1a2c6c44},
      {"webdataset/sample.tgz", 90, {"cls", "png"}, "10", 0x1a2c6c44},
      {"webdataset/testgz-head.tar",
       75,
       {"txt.gz"},
       "71671c5e285c455c892fb565330233ba",
       0x936d61f0},
      {"webdataset/unicode.tar", 1, {"txt"}, "høstål", 0x1f524729},
      {"webdataset/v7.tar", 1, {"txt"}, "test", 0x7b55a718},
  };
  for (const auto& expected : files) {
    SCOPED_TRACE(expected.file);
    FilesOptions as_bytes;
    for (const std::string& field : expected.fields)
      as_bytes.features.push_back({field, DType::kUint8, {kVariable}});
    EXPECT_EQ(Crc32(Open(Path(expected.file), as_bytes)), expected.crc);
    const SourcePtr source = Open(Path(expected.file));
    EXPECT_EQ(source->size(), expected.samples);
    EXPECT_EQ(source->schema().size(), expected.fields.size());
    for (const absl::Status& status : LoadAll(*source).status)
      ASSERT_OK(status);
    EXPECT_THAT(
        Column(Open(Path(expected.file), {.features = {{"__key__"}}}))[0],
        testing::EndsWith(expected.first_key_end));
  }
  EXPECT_EQ(Open(Path("webdataset/types.tar"))->size(), 0);
}

}  // namespace
}  // namespace isofeed
