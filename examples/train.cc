// A data-parallel trainer for Fashion-MNIST. It ends with the same weights, to
// the bit, on any thread and replica count, on CPUs or GPUs, under mpirun,
// after a resume and in a replay. isofeed fixes the input, and mlp.h the
// arithmetic.

#include <isofeed/isofeed.h>

#include <cstdio>
#include <exception>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "backend.h"
#include "fashion_mnist.h"
#include "model.h"
#include "or_throw.h"
#include "ranks.h"

ABSL_FLAG(int, replicas, 1,
          "Replicas in this process. Under mpirun, each rank is one.");
ABSL_FLAG(int, threads, 0, "Threads that load. 0 means every core.");
ABSL_FLAG(uint64_t, steps, example::kScheduleSteps, "Steps in the whole job.");
ABSL_FLAG(std::string, device, "cpu", "cpu or cuda.");
ABSL_FLAG(uint64_t, seed, 42,
          "Keys the order, the augmentation and the first weights.");
ABSL_FLAG(std::string, data, example::kFashionMnistFolder,
          "The folder of Fashion-MNIST's four .gz files.");
ABSL_FLAG(std::string, checkpoint, "",
          "Saves to this file, and resumes from it if it exists.");
ABSL_FLAG(uint64_t, checkpoint_every, 100,
          "Steps between saves. 0 saves only at the end.");
ABSL_FLAG(std::string, record, "", "Records the order in this file.");
ABSL_FLAG(std::string, replay, "", "Takes the order from this recording.");
ABSL_FLAG(std::string, verify, "",
          "Logs each batch's checksums in this folder, and checks all its logs "
          "at the end.");

namespace example {

namespace {

using absl::GetFlag;
using Backends = std::vector<std::unique_ptr<Backend>>;

// On a GPU, bytes cross the bus and these two stages run there.
isofeed::Dataset Widen(const isofeed::Dataset& rows) {
  return rows.Normalize("image", {.scale = 1.0F / 255})
      .Cast("label", isofeed::DType::kInt32);
}

Backends MakeBackends(const Ranks& ranks) {
  const int count = GetFlag(FLAGS_replicas);
  const std::string device = GetFlag(FLAGS_device);
  if (count < 1 || count > 1024)
    throw std::runtime_error("--replicas is " + std::to_string(count) +
                             "; use 1 to 1024");
  if (count > 1 && !ranks.alone())
    throw std::runtime_error(
        "under mpirun each rank is one replica; leave out --replicas");
  if (device != "cpu" && device != "cuda")
    throw std::runtime_error("--device is " + device + "; use cpu or cuda");
  if (device == "cuda" && isofeed::CudaDeviceCount() == 0)
    throw std::runtime_error(
        "there is no GPU, or this build has no CUDA; check nvidia-smi, or use "
        "--device cpu");
  Backends backends;
  for (int i = 0; i < count; ++i) {
#ifdef EXAMPLE_HAS_CUDA
    if (device == "cuda") {
      backends.push_back(MakeCudaBackend((ranks.local_rank() + i) %
                                         isofeed::CudaDeviceCount()));
      continue;
    }
#endif
    backends.push_back(MakeCpuBackend());
  }
  return backends;
}

std::string RankFile(const std::string& stem, int rank) {
  return stem + "." + std::to_string(rank);
}

isofeed::IterateOptions Options(const Ranks& ranks, const Backends& backends) {
  isofeed::IterateOptions options = {
      .replica = ranks.alone() ? isofeed::Replica{isofeed::kAllReplicas,
                                                  GetFlag(FLAGS_replicas)}
                               : ranks.replica(),
      .threads = GetFlag(FLAGS_threads),
      .epochs = isofeed::kEndless,
      .steps = GetFlag(FLAGS_steps),
      .checksums = isofeed::Checksums::kOrderAndContent};
  for (const auto& backend : backends)
    options.devices.push_back(backend->device());
  if (const std::string path = GetFlag(FLAGS_replay); !path.empty())
    options.replay = OrThrow(isofeed::Recording::Open(path));
  if (const std::string path = GetFlag(FLAGS_record); !path.empty())
    options.record_to =
        ranks.alone() ? path : RankFile(path, ranks.replica().index);
  return options;
}

// This process's share of the gradient of one global batch.
std::vector<int32_t> Gradient(const Model& model,
                              const std::vector<isofeed::Batch>& batches,
                              const Backends& backends) {
  for (size_t i = 0; i < batches.size(); ++i) {
    backends[i]->Start(
        model.weights(), batches[i]["image"].values<float>().data(),
        batches[i]["label"].values<int32_t>().data(), batches[i].rows());
  }
  std::vector<int32_t> sum(kParameters);
  for (const auto& backend : backends) {
    const int32_t* part = backend->Finish();
    for (int i = 0; i < kParameters; ++i) sum[i] += part[i];
  }
  return sum;
}

// Runs the steps that are left, and returns what the whole job was fed.
isofeed::Tally Train(const isofeed::Dataset& data, const Ranks& ranks,
                     Model& model) {
  const Backends backends = MakeBackends(ranks);
  isofeed::IterateOptions options = Options(ranks, backends);
  const std::string checkpoint = GetFlag(FLAGS_checkpoint);
  if (!checkpoint.empty() && ranks.first()) {
    // Model::Save writes this file first, and a run that was killed may have
    // left one.
    const std::string partial = checkpoint + ".partial";
    std::filesystem::remove(partial);
    OrThrow(isofeed::Checkpoint::CheckWritable(partial));
  }
  if (std::filesystem::exists(checkpoint))
    options.resume = model.Load(checkpoint);
  uint64_t step = options.resume ? options.resume->steps() : 0;
  if (options.resume && ranks.first()) std::printf("resumed_at: %lu\n", step);

  isofeed::Iterator iterator = OrThrow(data.Iterate(options));
  ranks.CheckAgree(iterator);
  std::optional<isofeed::ChecksumLog> log;
  if (const std::string folder = GetFlag(FLAGS_verify); !folder.empty()) {
    std::filesystem::create_directories(folder);
    log = OrThrow(isofeed::ChecksumLog::Open(
        RankFile(folder + "/checksums", ranks.replica().index), iterator));
  }
  const auto save = [&] {
    if (checkpoint.empty()) return;
    const isofeed::Checkpoint place =
        OrThrow(iterator.Save(ranks.Sum(OrThrow(iterator.JobTally()))));
    ranks.Meet();  // Every rank's recording is on the disk now.
    if (ranks.first()) model.Save(checkpoint, place);
  };

  const uint64_t every = GetFlag(FLAGS_checkpoint_every);
  while (true) {
    const std::vector<isofeed::Batch> batches = OrThrow(iterator.NextAll());
    if (batches.empty()) break;
    std::vector<int32_t> gradient = Gradient(model, batches, backends);
    ranks.Sum(gradient);
    model.Update(gradient, step++);
    for (const isofeed::Batch& batch : batches) {
      if (log) OrThrow(log->Add(batch));
    }
    if (every != 0 && step % every == 0) save();
  }
  save();
  return ranks.Sum(OrThrow(iterator.JobTally()));
}

double TestAccuracy(const Model& model) {
  isofeed::Iterator iterator =
      OrThrow(Widen(FashionMnist(GetFlag(FLAGS_data), "t10k"))
                  .Batch(500)
                  .Iterate({.threads = 1}));
  double right = 0;
  while (const isofeed::Batch batch = OrThrow(iterator.Next())) {
    const auto images = batch["image"].values<float>();
    const auto labels = batch["label"].values<int32_t>();
    for (size_t i = 0; i < batch.rows(); ++i)
      right += model.Predict(&images[i * kPixels]) == labels[i];
  }
  return right / iterator.tally().elements;
}

void MergeRecordings(const std::string& path, int ranks) {
  std::vector<isofeed::Recording> parts;
  parts.reserve(ranks);
  for (int rank = 0; rank < ranks; ++rank)
    parts.push_back(OrThrow(isofeed::Recording::Open(RankFile(path, rank))));
  OrThrow(isofeed::Recording::Merge(parts, path));
}

// Loads the job's batches again on the CPU, and compares them with the logs.
bool VerifyLogs(const isofeed::Dataset& data, const std::string& folder) {
  std::vector<std::string> logs;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().stem() == "checksums") logs.push_back(entry.path());
  }
  isofeed::VerifyOptions options;
  if (const std::string path = GetFlag(FLAGS_replay); !path.empty())
    options.replay = OrThrow(isofeed::Recording::Open(path));
  const isofeed::Verdict verdict =
      OrThrow(isofeed::Verify(data, logs, options));
  std::printf("verified_steps: %lu\n", verdict.steps);
  if (verdict.fault)
    std::printf("fault: %s\n", verdict.fault->description.c_str());
  return !verdict.fault;
}

bool Main() {
  const Ranks ranks;
  const isofeed::Dataset data =
      Widen(Augment(FashionMnist(GetFlag(FLAGS_data), "train").Shuffle()))
          .Batch(kBatchSize, isofeed::Remainder::kDrop)
          .WithSeed(GetFlag(FLAGS_seed));
  Model model(GetFlag(FLAGS_seed));
  const isofeed::Tally tally = Train(data, ranks, model);
  ranks.Finish();
  if (!ranks.first()) return true;

  if (!ranks.alone() && !GetFlag(FLAGS_record).empty())
    MergeRecordings(GetFlag(FLAGS_record), ranks.replica().count);
  std::printf("steps: %lu\n", tally.elements / kBatchSize);
  std::printf("order_checksum: %s\n", tally.order.ToHex().c_str());
  std::printf("content_checksum: %s\n", tally.content.ToHex().c_str());
  std::printf("test_accuracy: %.4f\n", TestAccuracy(model));
  std::printf("weights_hash: %016lx\n", model.Hash());
  return GetFlag(FLAGS_verify).empty() ||
         VerifyLogs(data, GetFlag(FLAGS_verify));
}

}  // namespace

}  // namespace example

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage("trains a small network on Fashion-MNIST");
  try {
    if (const auto rest = absl::ParseCommandLine(argc, argv); rest.size() > 1)
      throw std::runtime_error(std::string(rest[1]) +
                               " is not an option; see --help");
    return example::Main() ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "train: %s\n", error.what());
    return 2;
  }
}
