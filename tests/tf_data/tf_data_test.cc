// Checks values, shapes and batch boundaries against tf.data's stored outputs.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <numeric>
#include <ostream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "isofeed/isofeed.h"
#include "tests/support/status.h"

namespace isofeed {
namespace {

constexpr char kOutputs[] =
#include "tests/tf_data/outputs.inc"
    ;

struct StoredCase {
  std::string name;
  std::string spec;
  std::vector<std::string> batches;
};

void PrintTo(const StoredCase& stored, std::ostream* out) {
  *out << stored.name;
}

std::vector<StoredCase> ReadCases() {
  std::vector<StoredCase> cases;
  const std::vector<std::string> lines =
      absl::StrSplit(kOutputs, '\n', absl::SkipEmpty());
  for (const std::string& line : lines) {
    if (absl::StartsWith(line, "== ")) {
      cases.push_back({.name = line.substr(3)});
    } else if (absl::StartsWith(line, "> ")) {
      cases.back().batches.push_back(line.substr(2));
    } else {
      cases.back().spec += line + "\n";
    }
  }
  return cases;
}

class SmallSource : public Source {
 public:
  using Writer = void (*)(int record, RowWriter& row);

  SmallSource(uint64_t size, Feature feature, Writer write)
      : size_(size), feature_(std::move(feature)), write_(write) {}

  Schema schema() const override { return {feature_}; }
  uint64_t size() const override { return size_; }
  absl::Status Read(absl::Span<const uint64_t> records,
                    absl::Span<RowWriter> rows) const override {
    for (size_t i = 0; i < records.size(); ++i) write_(records[i], rows[i]);
    return absl::OkStatus();
  }

 private:
  uint64_t size_;
  Feature feature_;
  Writer write_;
};

template <typename T>
void CountFrom(T first, absl::Span<T> values) {
  std::iota(values.begin(), values.end(), first);
}

// Those of cases.py.
Bindings SourcesAndFunctions() {
  Bindings bindings;
  bindings.sources["documents"] = std::make_shared<SmallSource>(
      24, Feature{"value", DType::kInt32, {kVariable}},
      [](int r, RowWriter& row) {
        CountFrom(10 * r, row.Write<int32_t>(0, (7 * r + 3) % 11));
      });
  bindings.sources["grids"] = std::make_shared<SmallSource>(
      5, Feature{"value", DType::kInt32, {3, 2}},
      [](int r, RowWriter& row) { CountFrom(6 * r, row.Write<int32_t>(0)); });
  bindings.sources["reals"] = std::make_shared<SmallSource>(
      12, Feature{"value", DType::kFloat32, {}},
      [](int r, RowWriter& row) { row.Write<float>(0)[0] = (r - 5) * 7.3F; });
  bindings.maps["square"] = [](const Row& in, RowWriter& out, Rng&) {
    out.Write<int64_t>(0)[0] = in.Read<int64_t>(0)[0] * in.Read<int64_t>(0)[0];
    return absl::OkStatus();
  };
  bindings.maps["count_up"] = [](const Row& in, RowWriter& out, Rng&) {
    CountFrom<int64_t>(0, out.Write<int64_t>(0, in.Read<int64_t>(0)[0]));
    return absl::OkStatus();
  };
  bindings.predicates["odd"] = [](const Row& row) {
    return row.Read<int64_t>(0)[0] % 2 == 1;
  };
  return bindings;
}

// As `describe` in compare.py.
std::string Describe(const std::string& name, const Tensor& tensor,
                     size_t rows) {
  const std::string dtype = ToString(tensor.dtype);
  std::string text = absl::StrCat(name, " ", dtype);
  if (tensor.offsets != nullptr)
    absl::StrAppend(
        &text, " offsets(",
        absl::StrJoin(tensor.offsets, tensor.offsets + rows + 1, ","), ")");
  absl::StrAppend(&text, " [", absl::StrJoin(tensor.shape, ","), "]");
  const size_t size = SizeOf(tensor.dtype);
  for (size_t at = 0; at < tensor.size_bytes(); at += size) {
    uint64_t bits = 0;
    std::memcpy(&bits, static_cast<const char*>(tensor.data) + at, size);
    const size_t unused = 64 - 8 * size;
    if (absl::StrContains(dtype, "float")) {
      absl::StrAppend(&text, " ", absl::Hex(bits));
    } else if (absl::StartsWith(dtype, "int")) {
      absl::StrAppend(&text, " ",
                      static_cast<int64_t>(bits << unused) >> unused);
    } else {
      absl::StrAppend(&text, " ", bits);
    }
  }
  return text;
}

class TfData : public testing::TestWithParam<StoredCase> {};

TEST_P(TfData, GivesTheSameBatches) {
  const absl::StatusOr<Dataset> dataset =
      ParseSpec(GetParam().spec, SourcesAndFunctions());
  ASSERT_OK(dataset);
  absl::StatusOr<Iterator> iterator = dataset->Iterate();
  ASSERT_OK(iterator);
  std::vector<std::string> batches;
  while (batches.size() <= GetParam().batches.size()) {
    const absl::StatusOr<Batch> batch = iterator->Next();
    ASSERT_OK(batch);
    if (!*batch) break;
    std::vector<std::string> features;
    for (const Feature& feature : batch->schema())
      features.push_back(
          Describe(feature.name, (*batch)[feature.name], batch->rows()));
    std::sort(features.begin(), features.end());
    batches.push_back(absl::StrJoin(features, " | "));
  }
  EXPECT_EQ(batches, GetParam().batches);
}

INSTANTIATE_TEST_SUITE_P(Stored, TfData, testing::ValuesIn(ReadCases()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace isofeed
