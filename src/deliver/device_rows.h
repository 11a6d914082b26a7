#ifndef ISOFEED_SRC_DELIVER_DEVICE_ROWS_H_
#define ISOFEED_SRC_DELIVER_DEVICE_ROWS_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "src/deliver/format.h"
#include "src/load/device_stage.h"

namespace isofeed::internal {

struct BatchSlice;

// The cells of one slice that are left to the device, and their jobs. The jobs
// share one buffer, which starts with the schedule that runs them.
class DeviceRows {
 public:
  // Takes the jobs of a chunk whose row 0 is row `first_row` of the slice.
  // Chunks of different rows may be in use at once.
  class Chunk final : public Offload {
   public:
    Chunk(DeviceRows& rows, size_t first_row)
        : rows_(rows), first_row_(first_row) {}

    bool Wants(const DeviceStage& stage, uint32_t row_id) const override;
    std::byte* Reserve(size_t job_bytes, size_t workspace_bytes) override;
    void Add(const DeviceStage& stage, uint32_t row_id,
             const std::byte* job) override;

   private:
    DeviceRows& rows_;
    size_t first_row_;
  };

  // Addresses on the device: its copy of the job buffer, its copy of the
  // slice's buffer, and its scratch memory.
  struct Places {
    std::byte* jobs;
    std::byte* slice;
    std::byte* workspace;
  };

  struct ByteRange {
    size_t begin;
    size_t end;
  };

  // Forgets all jobs, and takes `buffer`, which may be empty, for the next
  // ones. If the same step is being loaded `again`, the rows that a HoldBack
  // method chose stay on the CPU.
  void Open(const BatchFormat& format, size_t rows,
            absl::Span<std::byte> buffer, size_t workspace_bytes, bool again);

  // The rest require that no chunk is in use.

  size_t count() const { return count_; }
  // The size of buffer that would have held every job that was offered.
  size_t wanted_bytes() const { return wanted_bytes_; }
  // How many bytes at the start of the job buffer must be sent to the device.
  size_t sent_bytes() const { return std::min(wanted_bytes(), buffer_.size()); }
  // How many bytes at the start of the job buffer must be copied back, to tell
  // which jobs the device refused.
  size_t answer_bytes() const { return count() * sizeof(DeviceTask); }

  // Writes the schedule. The launches must run one after another.
  const std::vector<DeviceLaunch>& Schedule(const BatchSlice& slice,
                                            Places places);
  void RunOnHost(const BatchSlice& slice, std::byte* workspace);

  // The long stretches of the slice's buffer that only the device writes, in
  // order. They need not be copied to it.
  void FindUnwritten(const BatchSlice& slice,
                     std::vector<ByteRange>& ranges) const;

  // Each HoldBack method marks rows to stay on the CPU when the step is loaded
  // again: all rows, the masked ones, or those whose jobs the device refused.
  // It returns whether any of those rows has a job now.
  bool HoldBackAll();
  bool HoldBackMasked(const BatchSlice& slice);
  // Requires the device's answer.
  bool HoldBackRefused();

 private:
  struct Entry {
    // Null if the CPU has made the cell.
    const DeviceStage* stage = nullptr;
    const std::byte* job = nullptr;

    const JobOutline& outline() const {
      return *reinterpret_cast<const JobOutline*>(job);
    }
  };

  // An index into BatchFormat::device_columns, or its size if there is none.
  size_t ColumnOf(const DeviceStage& stage) const;
  size_t rows() const { return held_back_.size(); }
  DeviceTask* tasks() const {
    return reinterpret_cast<DeviceTask*>(buffer_.data());
  }
  // Adds the launches of tasks [begin, end), which share the workspace.
  void ScheduleWave(size_t begin, size_t end, std::byte* device_jobs);

  const BatchFormat* format_ = nullptr;
  absl::Span<std::byte> buffer_;
  size_t workspace_bytes_ = 0;
  std::atomic<size_t> wanted_bytes_ = 0;
  std::atomic<size_t> count_ = 0;
  // An entry for each cell of the device columns: all the rows of one column,
  // and then those of the next.
  std::vector<Entry> entries_;
  // For each row, whether it must stay on the CPU.
  std::vector<uint8_t> held_back_;
  // For each task, the index of its entry.
  std::vector<uint32_t> order_;
  std::vector<DeviceLaunch> launches_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_DEVICE_ROWS_H_
