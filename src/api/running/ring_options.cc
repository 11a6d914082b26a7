#include "src/api/running/ring_options.h"

#include <algorithm>

#include "src/base/features.h"
#include "src/base/machine.h"
#include "src/base/status.h"
#include "src/compile/limits.h"

namespace isofeed::internal {

namespace {

// Deep enough to keep every thread busy, and no deeper, so that small batches
// are still in the cache when they are read.
size_t HostDepth(size_t threads, size_t slot_bytes) {
  constexpr size_t kCachedBytesPerThread = size_t{512} << 10;
  constexpr size_t kMostCachedSlots = 100;
  // Many threads need many rows in hand, or one slow row would idle the rest.
  const size_t most_bytes = std::max<size_t>(threads, 4) * (16 << 20);
  const size_t cached =
      kCachedBytesPerThread * std::max<size_t>(threads, 2) / slot_bytes;
  return std::min(std::max(std::min(cached, kMostCachedSlots), 4 * threads),
                  most_bytes / slot_bytes);
}

// A slot spends most of its round on the way to the GPU and back.
size_t GpuDepth(size_t threads, size_t slot_bytes, size_t replicas) {
  // Larger batches are sent one by one, and gain more from a ring in the cache.
  const size_t most_bytes = size_t{slot_bytes < (2 << 20) ? 128U : 64U} << 20;
  constexpr size_t kMostBuffers = 512;  // Each takes time to pin.
  return std::min(
      {8 * threads, most_bytes / slot_bytes, kMostBuffers / replicas});
}

DepthBudget::Rule DefaultDepthRule(const IterateOptions& options, int threads,
                                   const Filler& filler) {
  const bool on_gpu = filler.uses_gpu();
  const bool device_stages = !filler.format().device_columns.empty();
  const int replicas =
      options.replica.index == kAllReplicas ? options.replica.count : 1;
  return [=](size_t slot_bytes) {
    constexpr size_t kDeepest = 256;
    // Device stages add a phase to a slot's round, and need a lead to tell in
    // time that the CPU is falling behind.
    constexpr size_t kHugeSlotBytes = size_t{256} << 20;
    const size_t least =
        device_stages && slot_bytes / replicas < kHugeSlotBytes ? 4 : 2;
    return static_cast<int>(
        std::clamp<size_t>(on_gpu ? GpuDepth(threads, slot_bytes, replicas)
                                  : HostDepth(threads, slot_bytes),
                           least, kDeepest));
  };
}

// The kernel would promise the memory, and then kill the process. Variable
// features are left out, so that no run is refused on a guess.
absl::Status CheckSlotsFit(const Schema& schema, uint64_t rows, int depth) {
  double slot_bytes = sizeof(Piece);
  for (const Feature& feature : schema) {
    if (!feature.is_variable())
      slot_bytes += static_cast<double>(UnitBytes(feature));
  }
  slot_bytes *= static_cast<double>(rows);
  const auto available = static_cast<double>(AvailableMemory());
  if (slot_bytes * (depth + 1) <= available) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      depth + 1, " batches of ", static_cast<uint64_t>(slot_bytes / (1 << 20)),
      " MiB do not fit in the ", AvailableMemory() >> 20,
      " MiB of memory that this process may use; lower the batch size",
      slot_bytes <= available
          ? absl::StrCat(", or set prefetch to ",
                         static_cast<int>(available / slot_bytes) - 1,
                         " or less")
          : ""));
}

}  // namespace

absl::Status CheckReplica(Replica replica) {
  if (replica.count < 1)
    return Invalid("the replica count is ", replica.count, "; use 1 or more");
  if (replica.index < kAllReplicas || replica.index >= replica.count)
    return Invalid("there is no replica ", replica.index, " of ", replica.count,
                   "; use 0 to ", replica.count - 1);
  return absl::OkStatus();
}

absl::Status CheckPeer(Peer peer) {
  if (peer.count < 1)
    return Invalid("the peer count is ", peer.count, "; use 1 or more");
  if (peer.index < 0 || peer.index >= peer.count)
    return Invalid("there is no peer ", peer.index, " of ", peer.count,
                   "; use 0 to ", peer.count - 1);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Device>> DevicesOf(const IterateOptions& options) {
  ISOFEED_RETURN_IF_ERROR(CheckReplica(options.replica));
  ISOFEED_RETURN_IF_ERROR(CheckPeer(options.peer));
  const bool all = options.replica.index == kAllReplicas;
  if (all && options.replica.count > kMaxLocalReplicas)
    return Invalid("one process cannot feed ", options.replica.count,
                   " replicas; use up to ", kMaxLocalReplicas);
  std::vector<Device> devices(all ? options.replica.count : 1, options.device);
  if (options.devices.empty()) return devices;
  if (options.device.is_cuda())
    return Invalid("both device and devices are set; keep one");
  for (size_t i = 0; i < devices.size(); ++i) {
    const size_t replica = all ? i : options.replica.index;
    devices[i] =
        options.devices[(replica * options.peer.count + options.peer.index) %
                        options.devices.size()];
    if (devices[i].is_cuda() != devices[0].is_cuda())
      return Invalid("devices mixes GPUs with the host; use one kind");
  }
  return devices;
}

absl::StatusOr<RingOptions> RingOptionsOf(const IterateOptions& options,
                                          const CompiledPipeline& pipeline,
                                          const Filler& filler) {
  if (options.threads < 0 || options.threads > kMaxThreads)
    return Invalid("threads is ", options.threads, "; use 1 to ", kMaxThreads,
                   ", or 0 for every core");
  const int threads = options.threads > 0
                          ? options.threads
                          : std::min(AvailableCores(), kMaxThreads);
  const DepthBudget::Rule rule = DefaultDepthRule(options, threads, filler);
  const int depth = options.prefetch.value_or(
      pipeline.prefetch.value_or(rule(filler.SlotBytes())));
  if (depth < 0 || depth > kMaxPrefetch)
    return Invalid("prefetch is ", depth, "; use 0 to ", kMaxPrefetch);

  const Schema& schema = filler.format().schema;
  ISOFEED_RETURN_IF_ERROR(CheckSlotsFit(
      schema, RowsOf(options.replica, pipeline.order.batch_size).size(),
      depth));
  const bool adapts = !options.prefetch && !pipeline.prefetch &&
                      std::ranges::any_of(schema, &Feature::is_variable);
  return RingOptions{threads, depth, options.grow_ring,
                     adapts ? rule : DepthBudget::Rule()};
}

}  // namespace isofeed::internal
