// Events must order the ring against the trainer's streams and graphs.

#include <atomic>
#include <chrono>
#include <set>
#include <thread>
#include <vector>

#include "tests/gpu/cuda/fixture.h"
#include "tests/gpu/cuda/kernels.h"

namespace isofeed {
namespace {

class Streams : public OnGpu {
 protected:
  // Calls delay(batch) before a kernel reads each of 1,000 stamped batches.
  template <typename Delay>
  void ExpectEveryStamp(const Delay& delay) {
    constexpr int kBatches = 1000;
    constexpr int kWidth = 4096;
    for (const Dataset& stamps :
         {Stamps(kBatches, kWidth), Stamps<int32_t>(kBatches, kWidth)}) {
      // Two slots, and then enough for transfers to be sent in groups.
      for (const auto& [prefetch, resident_bytes] :
           {std::pair{1, 0UL}, {31, 0}, {31, 1 << 30}}) {
        Iterator iterator = stamps
                                .Iterate({.device = gpu(),
                                          .threads = 4,
                                          .prefetch = prefetch,
                                          .resident_bytes = resident_bytes})
                                .value();
        while (const Batch batch = iterator.Next().value()) {
          CountStamps(delay(batch), StampsOf(batch), kWidth, batch.step(),
                      count_);
        }
        EXPECT_EQ(TakeCount(), kBatches * kWidth) << "prefetch " << prefetch;
      }
    }
  }
};

TEST_F(Streams, ASlowTrainerKeepsItsBatches) {
  ExpectEveryStamp([&](const Batch&) {
    Spin(stream_, 100);
    return stream_;
  });
}

TEST_F(Streams, ASlowSecondStreamKeepsItsBatches) {
  ExpectEveryStamp([&](const Batch& batch) {
    EXPECT_OK(batch.UseOnStream(side_));
    Spin(side_, 100);
    return side_;
  });
}

TEST_F(Streams, TheTrainerWaitsForALateCopy) {
  ExpectEveryStamp([&](const Batch& batch) {
    // The next copy into this slot has to wait for the side stream.
    EXPECT_OK(batch.UseOnStream(side_));
    Spin(side_, 100);
    return stream_;
  });
}

TEST_F(Streams, LargeBatchesAreWholeWhenTheTrainerReadsThem) {
  constexpr int kWidth = 1 << 20;
  Iterator iterator =
      Stamps(20, kWidth)
          .Iterate({.device = gpu(), .prefetch = 1, .epochs = 5})
          .value();
  while (const Batch batch = iterator.Next().value())
    CountStamps(stream_, StampsOf(batch), kWidth, batch.step(), count_);
  EXPECT_EQ(TakeCount(), 100 * kWidth);
}

TEST_F(Streams, NextDoesNotWaitForTheTrainersStream) {
  Iterator iterator =
      Stamps(100, 64).Iterate({.device = gpu(), .prefetch = 7}).value();
  struct Gate {
    std::atomic<bool> open = false;
    bool timed_out = false;
  } gate;
  const auto block = [](void* pointer) {
    Gate& gate = *static_cast<Gate*>(pointer);
    for (int i = 0; i < 10'000 && !gate.open; ++i)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    gate.timed_out = !gate.open;
  };
  ASSERT_CUDA(cudaLaunchHostFunc(stream_, block, &gate));
  for (int i = 0; i < 8; ++i) EXPECT_OK(iterator.Next());
  gate.open = true;
  ASSERT_CUDA(cudaStreamSynchronize(stream_));
  EXPECT_FALSE(gate.timed_out);
}

TEST_F(Streams, WaitTimesBlameTheGpuWhenItIsBehind) {
  Iterator iterator =
      Stamps(40, 64)
          .Iterate({.device = gpu(), .threads = 1, .prefetch = 1})
          .value();
  while (const Batch batch = iterator.Next().value()) {
    Spin(stream_, 5000);
  }
  const WaitTimes waits = iterator.wait_times();
  EXPECT_GT(waits.deliver_seconds, waits.load_seconds + waits.order_seconds);
}

TEST_F(Streams, TheRingReusesItsBuffers) {
  Iterator iterator =
      Stamps(500, 64).Iterate({.device = gpu(), .prefetch = 3}).value();
  std::set<const void*> buffers;
  while (const Batch batch = iterator.Next().value())
    buffers.insert(batch[0].data);
  EXPECT_LE(buffers.size(), 4);
}

TEST_F(Streams, HeldBatchesOutliveTheirIteratorAndThread) {
  std::vector<Batch> held;
  {
    Iterator iterator =
        Stamps(200, 64)
            .Iterate({.device = gpu(), .prefetch = 8, .grow_ring = true})
            .value();
    for (int i = 0; i < 100; ++i) held.push_back(iterator.Next().value());
  }
  Spin(stream_, 10'000);
  for (const Batch& batch : held)
    CountStamps(stream_, StampsOf(batch), 64, batch.step(), count_);
  std::thread([&] { held.clear(); }).join();
  EXPECT_EQ(TakeCount(), 100 * 64);
}

TEST_F(Streams, IteratorsCanBeDestroyedWithWorkInFlight) {
  const Dataset stamps = Stamps(200, 64);
  for (int round = 0; round < 50; ++round) {
    Iterator iterator =
        stamps.Iterate({.device = gpu(), .prefetch = 15}).value();
    for (int i = 0; i < round; ++i) {
      const Batch batch = iterator.Next().value();
      Spin(stream_, 20);
      CountStamps(stream_, StampsOf(batch), 64, i, count_);
    }
  }
  EXPECT_EQ(TakeCount(), 49 * 25 * 64);
}

TEST_F(Streams, AnErrorComesAtItsOwnStep) {
  const auto fail = [](const Row& in, RowWriter& out, Rng&) {
    out.Write<int32_t>(0)[0] = in.Read<int64_t>(0)[0];
    return in.Read<int64_t>(0)[0] == 17 ? absl::InternalError("broken")
                                        : absl::OkStatus();
  };
  Iterator iterator =
      Range(100)
          .Map("fail", {.outputs = {{"value", DType::kInt32}}}, fail)
          .Iterate({.device = gpu(), .prefetch = 31})
          .value();
  for (int step = 0; step < 17; ++step) {
    const Batch batch = iterator.Next().value();
    CountStamps(stream_, StampsOf(batch), 1, step, count_);
  }
  EXPECT_THAT(ErrorOf(iterator.Next()), Mentions("step 17", "broken"));
  EXPECT_EQ(TakeCount(), 17);
}

TEST_F(Streams, GlobalCapturesSucceedWhileBatchesLoad) {
  constexpr int kWidth = 1 << 16;
  int32_t* input = nullptr;
  ASSERT_CUDA(cudaMalloc(reinterpret_cast<void**>(&input), 4 * kWidth));
  Iterator iterator =
      Stamps(100, kWidth).Iterate({.device = gpu(), .prefetch = 4}).value();
  // Another job copies, hashes, waits, allocates and frees all the while.
  std::atomic<int> other_steps = 0;
  std::jthread other([&](const std::stop_token& stop) {
    const Dataset stamps = Stamps(50, 4096);
    while (!stop.stop_requested()) {
      Iterator own = stamps
                         .Iterate({.device = Cuda(0, side_),
                                   .prefetch = 3,
                                   .checksums = Checksums::kOrderAndContent})
                         .value();
      while (own.Next().value()) ++other_steps;
    }
  });
  for (int step = 0; step < 100; ++step) {
    {
      const Batch batch = iterator.Next().value();
      ASSERT_OK(batch.CopyTo(batch[0], input, 4 * kWidth));
    }
    ASSERT_CUDA(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
    CountStamps(stream_, input, kWidth, step, count_);
    for (const int seen = other_steps; other_steps < seen + 5;)
      std::this_thread::yield();
    cudaGraph_t graph = nullptr;
    ASSERT_CUDA(cudaStreamEndCapture(stream_, &graph));
    cudaGraphExec_t runnable = nullptr;
    ASSERT_CUDA(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
    ASSERT_CUDA(cudaGraphLaunch(runnable, stream_));
    cudaGraphExecDestroy(runnable);
    cudaGraphDestroy(graph);
  }
  EXPECT_EQ(TakeCount(), 100 * kWidth);
  cudaFree(input);
}

TEST_F(Streams, UsingBatchesInsideACaptureIsAnErrorThatSparesTheGraph) {
  const IterateOptions options = {.device = gpu(), .prefetch = 1};
  Iterator taking = Stamps(10, 1).Iterate(options).value();
  Iterator releasing = Stamps(10, 1).Iterate(options).value();
  Batch batch = releasing.Next().value();
  ASSERT_CUDA(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
  EXPECT_THAT(ErrorOf(taking.Next()), Mentions("taken", "capturing"));
  EXPECT_THAT(ErrorOf(batch.CopyTo(batch[0], count_, 8)),
              Mentions("copied", "capturing"));
  batch = {};
  cudaGraph_t graph = nullptr;
  ASSERT_CUDA(cudaStreamEndCapture(stream_, &graph));
  cudaGraphDestroy(graph);
  absl::Status status;
  for (int i = 0; i < 5 && status.ok(); ++i) status = releasing.Next().status();
  EXPECT_THAT(ErrorOf(status), Mentions("released", "capturing"));
}

}  // namespace
}  // namespace isofeed
