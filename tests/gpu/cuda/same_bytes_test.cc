// A GPU must receive exactly what the host would.

#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/gpu/cuda/fixture.h"
#include "tests/support/temp_dir.h"
#include "tests/transforms/edge_values.h"

namespace isofeed {
namespace {

std::string Fetch(const Batch& batch, const void* data, size_t size) {
  if (!batch.device().is_cuda()) return {static_cast<const char*>(data), size};
  std::string bytes(size, 0);
  EXPECT_CUDA(cudaMemcpyAsync(bytes.data(), data, size, cudaMemcpyDeviceToHost,
                              batch.device().stream));
  EXPECT_CUDA(cudaStreamSynchronize(batch.device().stream));
  return bytes;
}

// Everything that a run delivers, as named pieces.
using Delivery = std::vector<std::pair<std::string, std::string>>;

Delivery Deliver(const Dataset& dataset, const IterateOptions& options) {
  Delivery pieces;
  Iterator iterator = dataset.Iterate(options).value();
  while (true) {
    const std::vector<Batch> batches = iterator.NextAll().value();
    if (batches.empty()) return pieces;
    for (const Batch& batch : batches) {
      const std::string place = absl::StrCat(
          "step ", batch.step(), ", replica ", batch.replica(), ", ");
      for (const Feature& feature : batch.schema()) {
        const Tensor& tensor = batch[feature.name];
        pieces.emplace_back(
            place + feature.name + " of " + absl::StrJoin(tensor.shape, "x"),
            Fetch(batch, tensor.data, tensor.size_bytes()));
        if (tensor.offsets != nullptr)
          pieces.emplace_back(place + "offsets", Fetch(batch, tensor.offsets,
                                                       8 * (batch.rows() + 1)));
      }
      pieces.emplace_back(place + "mask",
                          Fetch(batch, batch.mask().data, batch.rows()));
      pieces.emplace_back(place + "tally",
                          absl::StrJoin(batch.tally().ToWords(), " "));
    }
  }
}

class SameBytes : public OnGpu {
 protected:
  // Staged, resident and pinned, with and without the checksum of the content.
  void ExpectSameAsHost(const Dataset& dataset, IterateOptions options = {}) {
    options.prefetch = options.prefetch.value_or(11);
    for (const Checksums checksums :
         {Checksums::kOrder, Checksums::kOrderAndContent}) {
      options.checksums = checksums;
      options.device = {};
      const Delivery expected = Deliver(dataset, options);
      ASSERT_FALSE(expected.empty());
      options.device = gpu();
      for (const auto& [resident_bytes, pinned_bytes] :
           {std::pair{0, 0}, {1 << 30, 0}, {0, 1 << 30}}) {
        options.resident_bytes = resident_bytes;
        options.pinned_source_bytes = pinned_bytes;
        const Delivery actual = Deliver(dataset, options);
        ASSERT_EQ(actual.size(), expected.size());
        for (size_t i = 0; i < actual.size(); ++i) {
          ASSERT_TRUE(actual[i] == expected[i])
              << expected[i].first << " differs, with resident_bytes "
              << resident_bytes << " and pinned_source_bytes " << pinned_bytes;
        }
      }
    }
  }
};

Array RandomArray(const Feature& feature, size_t rows, uint64_t seed = 0) {
  size_t size = rows * SizeOf(feature.dtype);
  for (const int64_t extent : feature.shape) size *= extent;
  Rng rng(seed);
  std::vector<uint8_t> bytes(size);
  for (uint8_t& byte : bytes) byte = rng.Bits32();
  Array array = MakeArray("", std::move(bytes));
  array.feature = feature;
  return array;
}

TEST_F(SameBytes, ForEveryCastAndNormalisationOfEdgeValues) {
  const std::vector<NormalizeOptions> normalisations = {
      {.scale = 1.0F / 255},
      {.scale = 1.0F / 255,
       .mean = {0.485F, 0.456F, 0.406F},
       .stddev = {0.229F, 0.224F, 0.225F}},
      {.scale = 1e-41F,
       .mean = {1e-40F, 0, -1},
       .stddev = {1, 3e38F, 1e-37F},
       .channels_first = true},
      {.scale = 3e38F,
       .mean = {-3e38F},
       .stddev = {-0.5F},
       .channels_first = true}};
  for (const DType from : AllDTypes()) {
    SCOPED_TRACE("from " + ToString(from));
    // One feature for each conversion, all on the same values.
    Array values = MakeArray("", EdgeValues(from));
    std::vector<Array> arrays;
    for (size_t i = 0; i < AllDTypes().size() + 3 * normalisations.size();
         ++i) {
      values.feature = {
          absl::StrCat("feature ", i), from, {kEdgeValueCount / 12, 3}};
      arrays.push_back(values);
    }
    Dataset dataset = FromArrays("edges", arrays);
    auto array = arrays.begin();
    for (const DType to : AllDTypes())
      dataset = dataset.Cast(array++->feature.name, to);
    for (NormalizeOptions options : normalisations) {
      for (const DType to :
           {DType::kFloat32, DType::kFloat16, DType::kBfloat16}) {
        options.dtype = to;
        dataset = dataset.Normalize(array++->feature.name, options);
      }
    }
    ExpectSameAsHost(dataset.Batch(4), {.prefetch = 0});
  }
}

TEST_F(SameBytes, ForRowsOfEverySizeAroundTheKernelsTiles) {
  std::vector<Array> arrays;
  for (const int64_t width :
       {1, 2, 7, 8, 9, 17, 784, 1024, 1025, 2047, 2048, 2049, 4097, 20001}) {
    arrays.push_back(RandomArray(
        {absl::StrCat("cast ", width), DType::kUint16, {width}}, 700, width));
    arrays.push_back(RandomArray(
        {absl::StrCat("plain ", width), DType::kUint8, {width}}, 700, width));
  }
  Dataset dataset = FromArrays("rows", arrays).Shuffle();
  for (size_t i = 0; i < arrays.size(); i += 2)
    dataset = dataset.Cast(arrays[i].feature.name, DType::kInt32);
  ExpectSameAsHost(dataset.Batch(257), {.prefetch = 1});
  // Batches this small are gathered with other instructions.
  ExpectSameAsHost(dataset.Take(20).Batch(5));
}

// With so many rows, even their offsets fill a buffer of huge pages.
TEST_F(SameBytes, ForABatchOfAMillionRows) {
  ExpectSameAsHost(
      FromArrays("x", {RandomArray({"x", DType::kInt32}, 1'000'000)})
          .Shuffle()
          .Batch(1'000'000),
      {.prefetch = 0});
}

TEST_F(SameBytes, ForImagesOfAnyChannelCount) {
  for (const int64_t channels : {1, 3, 4, 5}) {
    std::vector<float> mean(channels);
    std::iota(mean.begin(), mean.end(), 0.25F);
    ExpectSameAsHost(
        FromArrays("images",
                   {RandomArray({"x", DType::kUint8, {37, 53, channels}}, 20)})
            .Normalize("x", {.scale = 0.3F,
                             .mean = mean,
                             .dtype = DType::kBfloat16,
                             .channels_first = true})
            .Batch(8));
  }
}

TEST_F(SameBytes, ForPaddedMaskedAndEmptyShards) {
  const Dataset rows =
      FromArrays("rows", {RandomArray({"x", DType::kUint8, {5, 3}}, 103),
                          RandomArray({"y", DType::kInt64}, 103)})
          .Shuffle()
          .Normalize("x", {.mean = {1, 2, 3}});
  for (const Remainder remainder : {Remainder::kKeep, Remainder::kPad}) {
    for (const int replicas : {1, 3, 8}) {
      ExpectSameAsHost(rows.Batch(5, remainder),
                       {.replica = {kAllReplicas, replicas},
                        .threads = 7,
                        .epochs = 2,
                        .masked_records = {{"", 4}, {"", 77}}});
    }
  }
  // This budget holds "y" but not "x".
  EXPECT_EQ(Deliver(rows.Batch(5), {.device = gpu(), .resident_bytes = 1200}),
            Deliver(rows.Batch(5), {}));
}

TEST_F(SameBytes, ForARandomMapWithRaggedAndDamagedRows) {
  const auto make = [](const Row& in, RowWriter& out, Rng& rng) {
    const int64_t value = in.Read<int64_t>(0)[0];
    if (value % 300 == 0) return absl::DataLossError("damaged");
    // Later rows are longer, so that the buffers have to grow.
    for (int16_t& x : out.Write<int16_t>(0, rng.Below(10 * value)))
      x = rng.Bits32();
    for (uint8_t& x : out.Write<uint8_t>(1)) x = rng.Bits32();
    return absl::OkStatus();
  };
  const Dataset dataset =
      Range(400)
          .Map("make",
               {.outputs = {{"ragged", DType::kInt16, {kVariable}},
                            {"fixed", DType::kUint8, {9}}}},
               make)
          .Cast("ragged", DType::kInt32)
          .Normalize("fixed", {.mean = {3}})
          .Batch(7, Remainder::kPad)
          .MaskBadRecords(100);
  ExpectSameAsHost(dataset, {.replica = {kAllReplicas, 2}, .threads = 4});
}

TEST_F(SameBytes, ForPackedPaddedAndRearrangedRows) {
  const auto make = [](const Row& in, RowWriter& out, Rng&) {
    const int64_t value = in.Read<int64_t>(0)[0];
    for (uint16_t& x : out.Write<uint16_t>(0, value * 37 % 101)) x = value;
    return absl::OkStatus();
  };
  const IterateOptions options = {.replica = {kAllReplicas, 3}};
  const Dataset documents =
      Range(200)
          .Map("make", {.outputs = {{"value", DType::kUint16, {kVariable}}}},
               make)
          .Shuffle();
  ExpectSameAsHost(documents.Pack(64).Cast("value", DType::kInt32).Batch(8),
                   options);
  ExpectSameAsHost(documents.PaddedBatch(7).Cast("value", DType::kInt64),
                   options);
  const Dataset rows =
      FromArrays("rows", {RandomArray({"x", DType::kUint8, {4, 6}}, 50),
                          RandomArray({"y", DType::kInt16}, 50)});
  ExpectSameAsHost(
      rows.Unbatch({"x"}).Shuffle().Cast("x", DType::kFloat32).Batch(16),
      options);
  ExpectSameAsHost(
      rows.Cache().Enumerate().Select({"index", "y", "x"}).Shuffle().Batch(16),
      options);
}

TEST_F(SameBytes, ForUnalignedWindowsOfMappedFiles) {
  const TempDir folder;
  for (const int file : {0, 1}) {
    const Array tokens = RandomArray({"", DType::kUint16}, 50'001, file);
    folder.Write(absl::StrCat(file, ".bin"),
                 {static_cast<const char*>(tokens.data), tokens.size_bytes});
  }
  const Dataset windows =
      Tokens(folder / "*.bin",
             {.length = 132, .stride = 77, .dtype = DType::kUint16})
          .Shuffle();
  ExpectSameAsHost(windows.Batch(64));
  ExpectSameAsHost(windows.Cast("", DType::kInt64).Batch(64));
}

// The rows of each global batch, however many replicas share it.
std::string Joined(const Dataset& dataset, const IterateOptions& options) {
  std::string bytes;
  for (const auto& [name, piece] : Deliver(dataset, options)) {
    if (name.find(" of ") != std::string::npos) bytes += piece;
  }
  return bytes;
}

TEST_F(SameBytes, ForAMixtureOnAnyReplicaCount) {
  const auto pairs = [](const std::string& name, int32_t first, size_t rows) {
    std::vector<int32_t> values(2 * rows);
    std::iota(values.begin(), values.end(), first);
    return FromArrays(name, {MakeArray("x", values, {2})});
  };
  for (const auto& [rows, batch] : {std::pair{4, 2}, {1'000'000, 50'000}}) {
    const Dataset mixture =
        SampleFromDatasets(
            {{pairs("a", 10, rows)}, {pairs("b", 2 * rows + 13, rows)}})
            .Batch(batch)
            .WithSeed(43);
    const std::string expected = Joined(mixture, {});
    ASSERT_EQ(expected.size(), 16 * rows);
    for (const int replicas : {1, 2, 3}) {
      for (const uint64_t resident_bytes : {0, 1 << 30}) {
        EXPECT_TRUE(Joined(mixture, {.replica = {kAllReplicas, replicas},
                                     .device = gpu(),
                                     .resident_bytes = resident_bytes}) ==
                    expected)
            << rows << " rows on " << replicas;
      }
    }
  }
}

TEST_F(SameBytes, OnTheDefaultStreamsAndOnAStreamForEachReplica) {
  const Dataset dataset =
      Range(999).Shuffle().Cast("", DType::kFloat32).Batch(10);
  EXPECT_TRUE(
      Joined(dataset, {.replica = {kAllReplicas, 4},
                       .devices = {Cuda(0), Cuda(0, cudaStreamPerThread), gpu(),
                                   Cuda(0, side_)}}) == Joined(dataset, {}));
}

TEST_F(SameBytes, ForUnalignedRowsOfOverlappingPinnedSources) {
  const Array memory = RandomArray({"x", DType::kUint8}, 900'000);
  const auto* const bytes = static_cast<const uint8_t*>(memory.data);
  const auto rows_of = [&](int64_t width, size_t start) {
    return FromArrays("x", {{{"x", DType::kUint8, {width}},
                             bytes + start,
                             9 * static_cast<size_t>(width)}})
        .Shuffle()
        .Batch(4, Remainder::kPad);
  };
  const auto is_pinned = [&] {
    cudaPointerAttributes attributes;
    EXPECT_CUDA(cudaPointerGetAttributes(&attributes, bytes + 1000));
    return attributes.type == cudaMemoryTypeHost;
  };
  {
    const Iterator other =
        rows_of(100, 1000)
            .Iterate({.device = gpu(), .pinned_source_bytes = 1 << 20})
            .value();
    EXPECT_TRUE(is_pinned());
    for (const int64_t width : {1, 17, 4096, 4609, 99'001})
      ExpectSameAsHost(rows_of(width, 3));
    EXPECT_TRUE(is_pinned());
  }
  EXPECT_FALSE(is_pinned());
}

TEST_F(SameBytes, ForMixedPairsOfRowsThatTheGpuGathers) {
  const Dataset rows =
      FromArrays("x", {RandomArray({"x", DType::kUint8, {9, 11, 3}}, 50)})
          .Shuffle()
          .Batch(13);
  ExpectSameAsHost(rows.MixPairs("x", {.mixup_alpha = 1, .cutmix_alpha = 1}),
                   {.replica = {kAllReplicas, 4}});
}

TEST_F(SameBytes, FromTheResidentCopyAndNotFromTheHost) {
  std::vector<int32_t> values(1000, 7);
  const Dataset dataset =
      FromArrays("x", {{{"x", DType::kInt32}, values.data(), 4000}})
          .Batch(1000);
  Iterator iterator =
      dataset
          .Iterate({.device = gpu(), .prefetch = 0, .resident_bytes = 1 << 20})
          .value();
  values.assign(1000, 8);
  const Batch batch = iterator.Next().value();
  EXPECT_EQ(Fetch(batch, batch[0].data, 4), std::string("\7\0\0\0", 4));
}

}  // namespace
}  // namespace isofeed
