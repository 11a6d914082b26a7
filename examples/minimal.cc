// The smallest useful loop. Run it alone, or under mpirun, torchrun or srun:
// the global batches are the same.

#include <isofeed/isofeed.h>

#include <cstdio>
#include <numeric>
#include <vector>

int main() {
  std::vector<uint16_t> values(1000 * 8);
  std::iota(values.begin(), values.end(), 0);
  const isofeed::Dataset data =
      isofeed::FromArrays("rows", {isofeed::MakeArray("x", values, {8})})
          .Shuffle()
          .Cast("x", isofeed::DType::kFloat32)
          .Batch(256);

  const isofeed::Launch launch = isofeed::DiscoverLaunch().value();
  const int gpus = isofeed::CudaDeviceCount();
  auto iterator =
      data.Iterate({.seed = 42,
                    .replica = launch.replica,
                    .device = gpus > 0 ? isofeed::Cuda(launch.local_rank % gpus)
                                       : isofeed::Device{},
                    .epochs = 2});
  if (!iterator.ok()) {
    std::fprintf(stderr, "%s\n", iterator.status().ToString().c_str());
    return 2;
  }
  while (const isofeed::Batch batch = iterator->Next().value()) {
    const float* x = batch["x"].values<float>().data();  // Your step reads it.
    std::printf("epoch %lu, step %lu: %zu rows at %p\n", batch.epoch(),
                batch.step(), batch.rows(), static_cast<const void*>(x));
  }
  std::printf("order checksum: %s\n", iterator->tally().order.ToHex().c_str());
}
