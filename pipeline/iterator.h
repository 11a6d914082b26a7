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

// Which of a Tally's checksums an iterator computes.
enum class Checksums { kNone, kOrder, kOrderAndContent };

// Where the image stage runs when batches go to a GPU. The choice changes
// neither the batches nor which records are bad.
enum class DecodeOn {
  // On the CPU while it keeps up, and on the GPU when the trainer would wait.
  kAuto,
  kCpu,
  // On the GPU for every image that it can decode, and on the CPU for the rest.
  kGpu
};

struct RecordId {
  // The source's name. It may be empty if there is only one source.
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
  // Give this in place of `device` to use several GPUs. Replica r gets
  // devices[r % devices.size()]. With peers, r * peer.count + peer.index takes
  // the place of r.
  std::vector<Device> devices = {};

  // The most threads that load at once, the caller of Next among them. 0 means
  // as many as the process's affinity and cgroup quota allow.
  int threads = 0;
  // How many steps to load ahead, in place of the depth of Dataset::Prefetch. 0
  // loads each batch only when it is asked for. If neither is given, the depth
  // follows the size of a batch and the thread count.
  //
  // The iterator loads into a ring of buffers, called slots, with one slot more
  // than this depth. A Batch holds its slot until it is destroyed.
  std::optional<int> prefetch = {};
  // Adds slots to the ring while you hold batches, so that you can keep any
  // number of them.
  bool grow_ring = false;
  // Device memory that each GPU may spend on copies of whole sources. A feature
  // that fits is uploaded once, and its rows are then gathered on the GPU.
  // docs/gpu.md says which features qualify.
  uint64_t resident_bytes = 0;

  // The next four options bound the whole job, so give a resumed run the same
  // values as the first run. The default is epoch 0 alone, or for a replay all
  // that was recorded.
  std::optional<uint64_t> first_epoch = {};
  // How many epochs to run, from first_epoch. It may be kEndless.
  std::optional<uint64_t> epochs = {};
  // Steps to pass over, counted from the start of first_epoch. None is loaded.
  uint64_t start_step = 0;
  // The most steps to deliver. The job still ends with its last epoch, so raise
  // `epochs` too if you need more.
  uint64_t steps = kEndless;

  Checksums checksums = Checksums::kOrder;

  // Resumes the job from this checkpoint. Iterate fails, and says what differs,
  // unless the seed, the data and the pipeline are those that were saved. Some
  // changes are allowed, such as to phases that the job has not reached, or new
  // files in a source: see docs/replay.md.
  std::optional<Checkpoint> resume = {};
  // Takes the order and the seed from a recording of this same pipeline.
  std::optional<Recording> replay = {};
  // Writes a Recording of the rows of this process's replicas to this path, in
  // which "{replica}" stands for the replica's number. An older recording there
  // is replaced at the first Save or at the end, so it survives a run that
  // fails before then. A resumed run cuts the recording back to the checkpoint,
  // and adds to it.
  std::string record_to = {};

  // Steps to leave out, as after a loss spike. Later steps keep their numbers
  // and rows. Checkpoints store this list.
  std::vector<StepRange> skipped_steps = {};
  // Records that are never read. A row of such a record keeps its place, and is
  // false in Batch::mask. In a packed row, only that document's tokens are
  // masked. Checkpoints store this list.
  std::vector<RecordId> masked_records = {};

  // Set this if several processes feed one replica, as under tensor
  // parallelism. `replica` is then the data-parallel rank. Only peer 0 counts
  // in Iterator::JobTally, and only peer 0 writes a recording.
  Peer peer = {};

  DecodeOn decode_on = DecodeOn::kAuto;

  // Measures Iterator::stage_times, which slows the quickest pipelines a
  // little.
  bool time_stages = false;

  // The most host memory of sources that may be pinned (page-locked) in place.
  // The GPU then gathers the rows of features whose sources fit, so the CPU
  // copies nothing. A feature that fits in `resident_bytes` is uploaded
  // instead.
  uint64_t pinned_source_bytes = 0;
};

// What must be equal on all the replicas of a job. Compare these values before
// training, as mpi::CheckRanksAgree does.
struct Fingerprint {
  uint64_t seed = 0;
  // A hash of the stages.
  uint64_t pipeline = 0;
  // A hash of each file's size and of a sample of its bytes.
  uint64_t data = 0;
  // A hash of which steps are to be delivered, and of the masked records.
  uint64_t schedule = 0;

  bool operator==(const Fingerprint&) const = default;
};

// How long the calls of Next have waited in all, by what they waited for.
struct WaitTimes {
  // For planning which records come next.
  double order_seconds = 0;
  // For reading, decoding and maps.
  double load_seconds = 0;
  // For earlier work on the GPU to free a slot, or for a copy to be queued.
  double deliver_seconds = 0;
};

// The time that all threads together have spent in one stage, without the
// stages before it. Stages of the same kind and name count as one.
struct StageTime {
  // The stage's kind and any name, as in `files "web"`. "order" stands for all
  // the stages that choose records, and "batch" for copying rows into their
  // places.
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
  // While your batches hold every slot of the ring (see
  // IterateOptions::prefetch), Next fails until you destroy one of them.
  absl::StatusOr<Batch> Next();

  // The next step's batches, one for each replica of this process. Empty at the
  // end. Use it with kAllReplicas.
  absl::StatusOr<std::vector<Batch>> NextAll();

  // Waits for the next batch for up to about `seconds`. Returns true if Next
  // would now return without waiting.
  bool Ready(double seconds);

  // Returns a checkpoint of the steps delivered so far. It also writes the
  // recording to the disk, so every replica that records should call it.
  //
  // To have the checkpoint carry the job's tally, pass the sum of every
  // replica's JobTally as `combined`. An iterator that feeds all the replicas
  // needs no such sum. Save checks only combined->elements, and Verify checks
  // the rest.
  absl::StatusOr<Checkpoint> Save(std::optional<Tally> combined = {});

  // Ends the run early, stops its threads and completes its recording. Batches,
  // tallies and Save still work. The end of the data and the destructor
  // complete the recording too, but the destructor can only log an error.
  absl::Status Close();
  // Like Close, for a run that has failed outside the iterator. The recording
  // is left incomplete. It does not replace an older recording at its path,
  // unless Save has already done that.
  void Abandon();

  const Schema& schema() const;
  const std::vector<std::string>& source_names() const;
  Replica replica() const;
  Peer peer() const;
  // Whether the batches never end.
  bool endless() const;
  absl::StatusOr<Fingerprint> ComputeFingerprint();

  // Steps that this iterator has delivered.
  uint64_t steps() const;
  // How many steps the iterator has yet to deliver, as for a progress bar. It
  // is nullopt if the run never ends, or if the count depends on the order, as
  // with packing. Dataset::StepsInEpoch can work out such a count.
  std::optional<uint64_t> steps_left() const;
  // What this iterator has delivered: the sum over the replicas that it feeds,
  // and the tally of each.
  Tally tally() const;
  const std::vector<Tally>& replica_tallies() const;
  // This process's share of the whole job's tally, so the shares of all the
  // processes add up to the job's. It is tally(), and the process that feeds
  // replica 0 adds every replica's steps from before the checkpoint that it
  // resumed from. The share of any peer but peer 0 is zero.
  //
  // If that checkpoint carries no tally, the order of the earlier steps is
  // worked out again. `masked` then leaves those steps out, and the content
  // checksum is zero.
  absl::StatusOr<Tally> JobTally();

  WaitTimes wait_times() const;
  // The time of each stage, in the pipeline's order, for all the steps that
  // have been loaded, even if not yet delivered. It is empty without
  // IterateOptions::time_stages, and leaves out work on a GPU.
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
