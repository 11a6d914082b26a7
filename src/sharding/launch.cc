#include "src/sharding/launch.h"

#include <cstdlib>
#include <iterator>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "isofeed/sharding/replica.h"
#include "src/base/status.h"

namespace isofeed {

namespace internal {
namespace {

// The names of a launcher's variables. Those that it lacks are null.
struct Launcher {
  const char* rank;
  const char* size;
  const char* local_rank;
};

// Launchers nest and pass their variables on, so the innermost comes first.
constexpr Launcher kLaunchers[] = {
    {"RANK", "WORLD_SIZE", "LOCAL_RANK"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_RANK"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK"},
    {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_LOCAL_RANK"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
    {"PMI_RANK", "PMI_SIZE", "PMI_LOCAL_RANK"},
    {"PMI_ID", nullptr, "MPI_LOCALRANKID"},
    {"PALS_RANKID", nullptr, "PALS_LOCAL_RANKID"},
    {"ALPS_APP_PE", nullptr, nullptr},
    {"PMIX_RANK", nullptr, nullptr},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID"},
    // A lone process in a batch script has SLURM_PROCID and SLURM_NTASKS too.
    // Only srun sets the step's size.
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"}};
constexpr const Launcher& kTorchrun = kLaunchers[0];
constexpr const Launcher& kSlurm = kLaunchers[std::size(kLaunchers) - 1];

constexpr char kLaunchAdvice[] =
    "; set RANK and WORLD_SIZE for each process, or give the replica yourself, "
    "or in Python initialise torch.distributed first";

bool IsSet(const char* name) {
  return name != nullptr && std::getenv(name) != nullptr;
}

// Nothing unless the variable holds a number that is 0 or more.
std::optional<int> NumberIn(const char* name) {
  int value = 0;
  if (IsSet(name) && absl::SimpleAtoi(std::getenv(name), &value) && value >= 0)
    return value;
  return std::nullopt;
}

absl::StatusOr<int> ReadVariable(const char* name, int low, int high) {
  if (const auto value = NumberIn(name);
      value && *value >= low && *value <= high)
    return *value;
  return Invalid(
      name, " is ",
      IsSet(name) ? absl::StrCat("\"", std::getenv(name), "\"") : "not set",
      "; the launcher must set it to a number from ", low, " to ", high);
}

struct FoundLaunch {
  Replica replica = {};
  std::optional<int> local_rank = {};
};

// A launcher without a local rank often runs under one that has it, as PMI does
// under srun. That one speaks of this process if it gives the same rank.
std::optional<int> LocalRankOf(Replica replica) {
  for (const Launcher& launcher : kLaunchers) {
    const std::optional<int> local_rank = NumberIn(launcher.local_rank);
    if (local_rank && *local_rank < replica.count &&
        NumberIn(launcher.rank) == replica.index &&
        NumberIn(launcher.size).value_or(replica.count) == replica.count)
      return local_rank;
  }
  return std::nullopt;
}

absl::StatusOr<FoundLaunch> ReadLauncher(const Launcher& launcher) {
  FoundLaunch found;
  Replica& replica = found.replica;
  ISOFEED_ASSIGN_OR_RETURN(replica.count,
                           ReadVariable(launcher.size, 1, INT32_MAX));
  if (!IsSet(launcher.rank))
    return Invalid(launcher.size, " is ", replica.count, ", but ",
                   launcher.rank, " is not set", kLaunchAdvice);
  ISOFEED_ASSIGN_OR_RETURN(replica.index,
                           ReadVariable(launcher.rank, 0, replica.count - 1));
  found.local_rank = LocalRankOf(replica);
  if (IsSet(launcher.local_rank)) {
    ISOFEED_ASSIGN_OR_RETURN(
        found.local_rank,
        ReadVariable(launcher.local_rank, 0, replica.count - 1));
  }
  return found;
}

// Kubeflow gives each pod a RANK, which all the processes that Lightning starts
// in that pod inherit.
absl::Status CheckRankIsOwn(const FoundLaunch& found) {
  const int rank = found.replica.index;
  const int local_rank = NumberIn("LOCAL_RANK").value_or(0);
  if (local_rank > rank)
    return Refused("RANK is ", rank, " but LOCAL_RANK is ", local_rank,
                   ", so RANK is not this process's own", kLaunchAdvice);
  // torchrun sets LOCAL_WORLD_SIZE, and its ranks are always true.
  if (rank == 0 || NumberIn("NODE_RANK") != rank || !IsSet("LOCAL_RANK") ||
      IsSet("LOCAL_WORLD_SIZE"))
    return absl::OkStatus();
  const bool one_process_a_node =
      local_rank == 0 && found.replica.count / 2 <= rank;
  if (one_process_a_node) return absl::OkStatus();
  return Refused("RANK and NODE_RANK are both ", rank,
                 ", so RANK may be the node's and not this process's; set "
                 "LOCAL_WORLD_SIZE=1 if each node has one process, or give the "
                 "replica yourself, or in Python initialise torch.distributed "
                 "first");
}

// Lightning's spawn sets only LOCAL_RANK and MASTER_PORT in the processes that
// it starts. They inherit the variables of any launcher around it.
absl::StatusOr<FoundLaunch> CheckNotSpawned(FoundLaunch found, bool launched) {
  const std::optional<int> local_rank = NumberIn("LOCAL_RANK");
  if (!local_rank) return found;
  const bool spawned =
      *local_rank == 0
          ? !launched && IsSet("MASTER_PORT")
          : *local_rank != found.local_rank.value_or(*local_rank) ||
                *local_rank > found.replica.index;
  if (spawned)
    return Refused("LOCAL_RANK is ", *local_rank,
                   ", but WORLD_SIZE is not set, so this process's place in "
                   "its job is unknown",
                   kLaunchAdvice);
  if (!found.local_rank) found.local_rank = local_rank;
  return found;
}

// A launcher may give a rank and no size. The size that a launcher further out
// gives is then of the same job only if its rank is the same.
absl::Status CheckInnerRanks(absl::Span<const Launcher> inner,
                             std::optional<int> outer_rank) {
  for (const Launcher& launcher : inner) {
    const std::optional<int> rank = NumberIn(launcher.rank);
    if (!rank || &launcher == &kSlurm) continue;
    // Under Slurm, MPICH starts one proxy on each node, whose rank may be equal
    // by chance.
    if (absl::string_view(launcher.rank) == "PMI_ID")
      return Refused(
          "PMI_ID is set, but MPICH's port mode does not tell the job's size; "
          "take the replica from MPI_Comm_rank and MPI_Comm_size");
    // Scripts often set RANK by itself, to any value.
    if (&launcher == &kTorchrun && (outer_rank || *rank == 0)) continue;
    if (rank != outer_rank)
      return Refused(launcher.rank, " is ", *rank,
                     ", but no variable tells the size of that job",
                     kLaunchAdvice);
  }
  return absl::OkStatus();
}

absl::StatusOr<FoundLaunch> FindLaunch() {
  for (const Launcher& launcher : kLaunchers) {
    if (!IsSet(launcher.size)) continue;
    ISOFEED_ASSIGN_OR_RETURN(const FoundLaunch found, ReadLauncher(launcher));
    if (&launcher == &kTorchrun) {
      ISOFEED_RETURN_IF_ERROR(CheckRankIsOwn(found));
      return found;
    }
    ISOFEED_RETURN_IF_ERROR(CheckInnerRanks(
        absl::MakeConstSpan(kLaunchers, &launcher), found.replica.index));
    return CheckNotSpawned(found, /*launched=*/true);
  }
  ISOFEED_RETURN_IF_ERROR(CheckInnerRanks(kLaunchers, std::nullopt));
  return CheckNotSpawned({}, /*launched=*/false);
}

}  // namespace

std::optional<int> FindLocalRank() {
  if (const auto found = FindLaunch(); found.ok()) return found->local_rank;
  for (const Launcher& launcher : kLaunchers) {
    if (const auto local_rank = NumberIn(launcher.local_rank))
      return local_rank;
    // Launchers further out number other processes.
    if (launcher.size == nullptr && IsSet(launcher.rank)) break;
  }
  return std::nullopt;
}

}  // namespace internal

absl::StatusOr<Launch> DiscoverLaunch() {
  ISOFEED_ASSIGN_OR_RETURN(const auto found, internal::FindLaunch());
  return Launch{found.replica, found.local_rank.value_or(0)};
}

}  // namespace isofeed
