// Pins order version 1, the draws, the conversions and the checksums. It needs
// no file, so it can be copied to any machine.

#include <cmath>
#include <cstdint>
#include <map>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "isofeed/isofeed.h"
#include "tests/support/status.h"

namespace isofeed {
namespace {

constexpr char kTable[] =
#include "tests/golden/table.inc"
    ;

struct GoldenCase {
  std::string name;
  std::string spec;
  std::map<std::string, std::string> settings;

  uint64_t Number(const std::string& setting, uint64_t otherwise) const {
    return settings.contains(setting) ? std::stoull(settings.at(setting))
                                      : otherwise;
  }
};

void PrintTo(const GoldenCase& golden, std::ostream* out) {
  *out << golden.name;
}

std::vector<GoldenCase> ReadTable() {
  std::vector<GoldenCase> cases;
  const std::vector<std::string> lines =
      absl::StrSplit(kTable, '\n', absl::SkipEmpty());
  for (const std::string& line : lines) {
    const size_t space = line.find(' ');
    if (absl::StartsWith(line, "== ")) {
      cases.push_back({.name = line.substr(space + 1)});
    } else if (line[0] == '@') {
      cases.back().settings[line.substr(1, space - 1)] = line.substr(space + 1);
    } else {
      cases.back().spec += line + "\n";
    }
  }
  return cases;
}

// The sources and the map below are those of tests/model/fixtures.py.

void WriteDocument(uint64_t record, Rng& rng, RowWriter& row) {
  auto token = static_cast<int32_t>(100 * record);
  for (int32_t& value : row.Write<int32_t>(0, rng.Below(41))) value = token++;
}

void WritePixels(uint64_t /*record*/, Rng& rng, RowWriter& row) {
  for (uint8_t& value : row.Write<uint8_t>(0)) value = rng.Below(256);
}

void WriteReals(uint64_t record, Rng& rng, RowWriter& row) {
  const absl::Span<double> values = row.Write<double>(0);
  for (size_t i = 0; i < values.size(); ++i) {
    int64_t fraction = rng.Bits32();
    fraction >>= rng.Below(32);
    const int exponent = i % 4 == 0 ? static_cast<int>(rng.Below(300)) - 180
                                    : static_cast<int>(rng.Below(50)) - 40;
    values[i] = std::ldexp(i % 3 == 0 ? -fraction : fraction, exponent);
  }
  if (record != 0) return;
  const std::vector<double> special = {-NAN, INFINITY, -INFINITY, 0.0,
                                       -0.0, 65520,    0x1p63,    -0x1p31};
  for (size_t i = 0; i < special.size(); ++i) values[i] = special[i];
}

void WriteIntegers(uint64_t /*record*/, Rng& rng, RowWriter& row) {
  int shift = 0;
  for (uint64_t& value : row.Write<uint64_t>(0))
    value = rng.Bits64() >> shift++ % 64;
}

class DrawnSource : public Source {
 public:
  using Writer = void (*)(uint64_t record, Rng& rng, RowWriter& row);

  DrawnSource(uint64_t size, DType dtype, std::vector<int64_t> shape,
              Writer write)
      : size_(size),
        feature_{"value", dtype, std::move(shape)},
        write_(write) {}

  Schema schema() const override { return {feature_}; }
  uint64_t size() const override { return size_; }
  absl::Status Read(absl::Span<const uint64_t> records,
                    absl::Span<RowWriter> rows) const override {
    for (size_t i = 0; i < records.size(); ++i) {
      Rng rng(size_, records[i]);
      write_(records[i], rng, rows[i]);
    }
    return absl::OkStatus();
  }

 private:
  uint64_t size_;
  Feature feature_;
  Writer write_;
};

absl::Status DrawEverything(const Row& /*in*/, RowWriter& out, Rng& rng) {
  double* next = out.Write<double>(0).data();
  *next++ = rng.Bits32();
  *next++ = rng.Bits64() >> 11;
  *next++ = rng.Uniform();
  *next++ = rng.Uniform(-3.3, 7.1);
  *next++ = rng.Bernoulli(0.3);
  *next++ = rng.Below(10);
  *next++ = rng.Below(uint64_t{3} << 30);
  *next++ = rng.Below(uint64_t{1} << 32);
  *next++ = rng.Below(uint64_t{3} << 62) >> 11;
  *next++ = rng.Normal();
  *next++ = rng.Normal(3.7, 0.1);
  return absl::OkStatus();
}

Bindings Fixtures() {
  const auto share = [](const DrawnSource& source) {
    return std::make_shared<DrawnSource>(source);
  };
  return {
      .sources =
          {{"docs", share({600, DType::kInt32, {kVariable}, WriteDocument})},
           {"notes", share({90, DType::kInt32, {kVariable}, WriteDocument})},
           {"pixels", share({12, DType::kUint8, {9, 11, 3}, WritePixels})},
           {"reals", share({8, DType::kFloat64, {67}, WriteReals})},
           {"integers", share({6, DType::kUint64, {67}, WriteIntegers})}},
      .maps = {{"draw", DrawEverything}, {"other", DrawEverything}}};
}

void ExpectChecksums(const GoldenCase& golden, int threads, Replica replica) {
  const absl::StatusOr<Dataset> dataset = ParseSpec(golden.spec, Fixtures());
  ASSERT_OK(dataset);
  absl::StatusOr<Iterator> iterator =
      dataset->Iterate({.replica = replica,
                        .threads = threads,
                        .first_epoch = golden.Number("epoch", 0),
                        .epochs = golden.Number("epochs", 1),
                        .start_step = golden.Number("start_step", 0),
                        .steps = golden.Number("steps", kEndless),
                        .checksums = Checksums::kOrderAndContent});
  ASSERT_OK(iterator);
  while (true) {
    const absl::StatusOr<std::vector<Batch>> batches = iterator->NextAll();
    ASSERT_OK(batches);
    if (batches->empty()) break;
  }
  EXPECT_GT(iterator->tally().elements, 0);
  EXPECT_EQ(iterator->tally().order.ToHex(), golden.settings.at("order"));
  EXPECT_EQ(iterator->tally().content.ToHex(), golden.settings.at("content"));
}

class Golden : public testing::TestWithParam<GoldenCase> {};

TEST_P(Golden, Checksums) {
  const GoldenCase& golden = GetParam();
  if (golden.settings.contains("replica")) {
    ExpectChecksums(golden, 2,
                    {.index = static_cast<int>(golden.Number("replica", 0)),
                     .count = static_cast<int>(golden.Number("replicas", 1))});
    return;
  }
  ExpectChecksums(golden, 1, {});
  ExpectChecksums(golden, 4, {.index = kAllReplicas, .count = 3});
}

INSTANTIATE_TEST_SUITE_P(Table, Golden, testing::ValuesIn(ReadTable()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace isofeed
