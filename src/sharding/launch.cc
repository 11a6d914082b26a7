#include <cstdlib>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "isofeed/sharding/replica.h"

namespace isofeed {

namespace {

struct Launcher {
  const char* rank;
  const char* size;
  const char* local_rank;
};

// Launchers nest and pass their variables on, so the innermost comes first. A
// lone process in a Slurm batch script has SLURM_PROCID and SLURM_NTASKS too;
// only srun sets the step's size.
constexpr Launcher kLaunchers[] = {
    {"RANK", "WORLD_SIZE", "LOCAL_RANK"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_RANK"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"}};

absl::Status ReadVariable(const char* name, int low, int high, int& value) {
  const char* text = std::getenv(name);
  if (text != nullptr && absl::SimpleAtoi(text, &value) && value >= low &&
      value <= high)
    return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      name, " is ",
      text == nullptr ? "not set" : absl::StrCat("\"", text, "\""),
      "; the launcher must set it to a number from ", low, " to ", high));
}

}  // namespace

absl::StatusOr<Launch> DiscoverLaunch() {
  Launch launch;
  for (const Launcher& launcher : kLaunchers) {
    if (std::getenv(launcher.size) == nullptr) continue;
    absl::Status status =
        ReadVariable(launcher.size, 1, INT32_MAX, launch.replica.count);
    const int last = launch.replica.count - 1;
    status.Update(ReadVariable(launcher.rank, 0, last, launch.replica.index));
    if (std::getenv(launcher.local_rank) != nullptr)
      status.Update(
          ReadVariable(launcher.local_rank, 0, last, launch.local_rank));
    if (!status.ok()) return status;
    return launch;
  }
  if (std::getenv("PMI_ID") != nullptr) {
    return absl::FailedPreconditionError(
        "PMI_ID is set, but MPICH's port mode does not tell the job's size; "
        "take the replica from MPI_Comm_rank and MPI_Comm_size");
  }
  return launch;
}

}  // namespace isofeed
