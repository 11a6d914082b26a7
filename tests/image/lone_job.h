#ifndef ISOFEED_TESTS_IMAGE_LONE_JOB_H_
#define ISOFEED_TESTS_IMAGE_LONE_JOB_H_

#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <vector>

#include "src/image/device_jobs.h"

namespace isofeed::image_testing {

// Gives one job, and its workspace, allocations of their own, so that a
// sanitizer sees any step beyond them.
class LoneJob final : public internal::Offload {
 public:
  bool Wants(const internal::DeviceStage& /*stage*/,
             uint32_t /*row_id*/) const override {
    return true;
  }
  std::byte* Reserve(size_t job_bytes, size_t workspace_bytes) override {
    job_ = Allocate(job_bytes);
    workspace_ = Allocate(workspace_bytes);
    return job_.get();
  }
  void Add(const internal::DeviceStage& /*stage*/, uint32_t /*row_id*/,
           const std::byte* /*job*/) override {}

  // Runs the job that has been written. Empty if it is refused.
  std::optional<std::vector<uint8_t>> Run(size_t output_bytes) {
    std::vector<uint8_t> out(output_bytes);
    internal::DeviceTask task = {job_.get(), workspace_.get(),
                                 reinterpret_cast<std::byte*>(out.data()), 0};
    const auto& outline = *reinterpret_cast<internal::JobOutline*>(job_.get());
    const uint32_t first_tile = 0;
    for (int step = 0; step < internal::kMaxDeviceSteps; ++step)
      internal::image::RunDeviceJobsOnHost({internal::DeviceProgram::kImage,
                                            step, &task, 1, &first_tile,
                                            outline.tiles[step]});
    if (task.refused != 0) return std::nullopt;
    return out;
  }

 private:
  static constexpr std::align_val_t kAlignment{internal::kJobAlignment};

  struct Delete {
    void operator()(std::byte* bytes) const {
      operator delete(bytes, kAlignment);
    }
  };
  using Bytes = std::unique_ptr<std::byte, Delete>;

  static Bytes Allocate(size_t size) {
    return Bytes(static_cast<std::byte*>(operator new(size, kAlignment)));
  }

  Bytes job_, workspace_;
};

}  // namespace isofeed::image_testing

#endif  // ISOFEED_TESTS_IMAGE_LONE_JOB_H_
