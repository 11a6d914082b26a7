// How well each kind of shuffle mixes data that is sorted by class, and how
// many times its replicas touch each block. It counts, and times nothing.

#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "bench/harness.h"
#include "isofeed/isofeed.h"

namespace isofeed::bench {
namespace {

constexpr uint64_t kRecordsInClass = 1280;
constexpr uint64_t kRecords = 1000 * kRecordsInClass;
constexpr uint64_t kRecordsInBlock = 100;
constexpr int kReplicas = 8;

void Report(const char* title, const ShuffleOptions& shuffle, uint32_t lanes) {
  Iterator iterator =
      OrDie(Range(kRecords)
                .Shuffle(shuffle)
                .Batch(1024)
                .WithLanes(lanes)
                .IterateOrder({.replica = {kAllReplicas, kReplicas}}));
  std::set<std::pair<int, uint64_t>> touched_blocks;
  double global_classes = 0;
  double replica_classes = 0;
  for (std::vector<Batch> step; !(step = OrDie(iterator.NextAll())).empty();
       step.clear()) {
    std::set<uint64_t> in_step;
    for (const Batch& batch : step) {
      std::set<uint64_t> own;
      for (const RecordRef& record : batch.records()) {
        own.insert(record.record / kRecordsInClass);
        touched_blocks.emplace(batch.replica(),
                               record.record / kRecordsInBlock);
      }
      replica_classes += static_cast<double>(own.size()) / kReplicas;
      in_step.merge(own);
    }
    global_classes += static_cast<double>(in_step.size());
  }
  const auto steps = static_cast<double>(iterator.steps());
  absl::PrintF(
      "%-32s %6d %14.0f %16.0f %14.2f\n", title, lanes, global_classes / steps,
      replica_classes / steps,
      static_cast<double>(touched_blocks.size() * kRecordsInBlock) / kRecords);
}

}  // namespace
}  // namespace isofeed::bench

int main() {
  using isofeed::bench::Report;
  absl::PrintF("%-32s %6s %14s %16s %14s\n", "shuffle", "lanes", "classes/1024",
               "classes/replica", "reads/block");
  for (const uint32_t lanes : {1, 64}) Report("full", {}, lanes);
  for (const uint32_t lanes : {1, 8, 64})
    Report("block 100, window 3,200", {.block = 100}, lanes);
  Report("block 100, window 800", {.block = 100, .window = 800}, 64);
}
