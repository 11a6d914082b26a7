#ifndef ISOFEED_PIPELINE_ITERATOR_H_
#define ISOFEED_PIPELINE_ITERATOR_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/batch.h"
#include "isofeed/pipeline/checkpoint.h"
#include "isofeed/pipeline/checksum.h"
#include "isofeed/pipeline/device.h"
#include "isofeed/pipeline/position.h"
#include "isofeed/pipeline/recording.h"
#include "isofeed/sharding/replica.h"

namespace isofeed {

namespace internal {
class Access;
class Run;
}  // namespace internal

enum class Checksums { kNone, kOrder, kOrderAndContent };

// Where the image stage runs when batches go to a GPU. The batches, and which
// records are bad, are the same with each.
enum class DecodeOn {
  // On the CPU while it keeps up, and on the GPU when the trainer would wait.
  kAuto,
  kCpu,
  // On the GPU for every file that it takes, and on the CPU for the rest.
  kGpu
};

struct RecordId {
  // May be empty if there is only one source.
  std::string source = {};
  uint64_t record = 0;
};

// How to run a dataset. Only `seed`, `replay` and `masked_records` change what
// a given step holds.
struct IterateOptions {
  // Replaces the dataset's seed, which is 0 unless its spec gives one.
  std::optional<uint64_t> seed = {};
  Replica replica = {};
  Device device = {};
  // In place of `device`: replica r gets devices[r % devices.size()]. With
  // peers, r * peer.count + peer.index stands for r.
  std::vector<Device> devices = {};

  // The most threads that load at once, the caller of Next among them. 0 means
  // as many as the process's affinity and cgroup quota allow.
  int threads = 0;
  // Batches loaded ahead, in place of the dataset's own depth. The ring has one
  // slot more. 0 loads each batch only when it is asked for. The default
  // follows the size of the batches.
  std::optional<int> prefetch = {};
  // Adds slots while batches are held, so that any number can be kept.
  bool grow_ring = false;
  // Device memory that each GPU may spend on copies of whole sources. Features
  // that fit are uploaded once, and then gathered on the GPU.
  uint64_t resident_bytes = 0;

  // The next four bound the whole job, so a resumed run takes the same values.
  // The default is epoch 0 alone, or for a replay all that was recorded.
  std::optional<uint64_t> first_epoch = {};
  // May be kEndless.
  std::optional<uint64_t> epochs = {};
  // Steps to pass over, counted from the start of first_epoch. None is loaded.
  uint64_t start_step = 0;
  // The most steps to deliver. It adds no epochs.
  uint64_t steps = kEndless;

  Checksums checksums = Checksums::kOrder;

  // Goes on from here. It fails, and says what differs, unless the seed, the
  // data and the pipeline are those that were saved. What the job has not
  // reached may change, and sources may gain files: see docs/replay.md.
  std::optional<Checkpoint> resume = {};
  // Takes the order and the seed from a recording of this same pipeline.
  std::optional<Recording> replay = {};
  // Records the rows of this process's replicas in this file, where
  // "{replica}" stands for the replica's number. It replaces an older
  // recording at the first Save or at the end, so a run that fails before then
  // leaves the older one. A resumed run cuts it back to the checkpoint and adds
  // to it.
  std::string record_to = {};

  // Neither of these moves anything else, and checkpoints keep both.
  std::vector<StepRange> skipped_steps = {};
  // Rows that hold one of these are zero and masked, and are not read.
  std::vector<RecordId> masked_records = {};

  // For a replica that several processes feed. `replica` is then the
  // data-parallel rank. Only peer 0 counts in JobTally, and only it records.
  Peer peer = {};

  DecodeOn decode_on = DecodeOn::kAuto;

  // Measures Iterator::stage_times, which slows the quickest pipelines a
  // little.
  bool time_stages = false;

  // Host memory that may be pinned where it lies. The GPU then gathers the rows
  // of features whose sources fit, so the CPU copies nothing. Features that fit
  // in `resident_bytes` are resident instead.
  uint64_t pinned_source_bytes = 0;
};

// Values that must be equal on all the replicas of a job.
struct Fingerprint {
  uint64_t seed = 0;
  uint64_t pipeline = 0;
  // Of each file's size and a sample of its bytes.
  uint64_t data = 0;
  // Of the steps to deliver, and of the masked records.
  uint64_t schedule = 0;

  bool operator==(const Fingerprint&) const = default;
};

// How long calls of Next have waited, by the layer that they waited for.
struct WaitTimes {
  double order_seconds = 0;
  double load_seconds = 0;
  // For earlier work on the GPU to free a slot, or for a copy to be queued.
  double deliver_seconds = 0;
};

// The time that all threads together have spent in one stage, without the
// stages before it. Stages of the same kind and name count as one.
struct StageTime {
  // Its kind and any name, as in `files "web"`. "order" stands for all the
  // stages that choose records, and "batch" for copying rows into their places.
  std::string stage = {};
  double seconds = 0;
};

// Delivers batches in order, epoch after epoch, while threads load ahead.
// Call its methods from one thread at a time. Destroying it waits only for the
// rows being loaded at that moment. In a child of fork, Next fails.
class Iterator {
 public:
  Iterator(Iterator&&) noexcept;
  Iterator& operator=(Iterator&&) noexcept;
  ~Iterator();

  // The next batch, or one that converts to false at the end:
  //
  //   while (Batch batch = iterator.Next().value()) { ... }
  //
  // An error in loading comes at its own step, and again on every later call.
  // If the caller holds every slot of the ring, it fails until one is released.
  absl::StatusOr<Batch> Next();

  // The next step's batches, one for each replica of this process. Empty at the
  // end. Use it with kAllReplicas.
  absl::StatusOr<std::vector<Batch>> NextAll();

  // Waits up to about `seconds`, and returns whether Next would now not wait.
  bool Ready(double seconds);

  // A checkpoint of the steps delivered so far. It also writes the recording
  // to the disk, so every replica that records should call it. `combined` is
  // the sum of every replica's JobTally, for the checkpoint to carry; an
  // iterator that feeds them all knows it already. Only its count of elements
  // is checked here; Verify checks the rest.
  absl::StatusOr<Checkpoint> Save(std::optional<Tally> combined = {});

  // Ends the run early, stops its threads and completes its recording. Batches,
  // tallies and Save still work. The end of the data and the destructor
  // complete the recording too, but the destructor can only log an error.
  absl::Status Close();
  // Like Close, for a run that has failed outside the iterator. Its recording
  // is left incomplete, and does not replace an older one unless Save already
  // has.
  void Abandon();

  const Schema& schema() const;
  const std::vector<std::string>& source_names() const;
  Replica replica() const;
  Peer peer() const;
  // Whether Next would go on without end.
  bool endless() const;
  absl::StatusOr<Fingerprint> ComputeFingerprint();

  // Steps that this iterator has delivered.
  uint64_t steps() const;
  // The steps that it has yet to deliver, as the total of a progress bar. Empty
  // if it never ends, or if the count depends on the order, as with packing;
  // Dataset::StepsInEpoch can then plan it.
  std::optional<uint64_t> steps_left() const;
  // What it has delivered to all its replicas, and to each of them.
  Tally tally() const;
  const std::vector<Tally>& replica_tallies() const;
  // This process's share of the whole job's tally: tally(), plus, if it feeds
  // replica 0, all the steps before the checkpoint. If the checkpoint carries
  // no tally, their order is planned again, `masked` leaves them out, and the
  // content checksum is zero. The share of any peer but the first is zero.
  absl::StatusOr<Tally> JobTally();

  WaitTimes wait_times() const;
  // In the pipeline's order, for the steps loaded so far, delivered or not. It
  // is empty without IterateOptions::time_stages, and leaves out a GPU's work.
  std::vector<StageTime> stage_times() const;
  // How many images of the delivered batches a GPU has decoded.
  uint64_t images_decoded_on_gpu() const;

 private:
  friend class Dataset;
  friend class internal::Access;
  explicit Iterator(std::unique_ptr<internal::Run> run);

  std::unique_ptr<internal::Run> run_;
};

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_ITERATOR_H_
