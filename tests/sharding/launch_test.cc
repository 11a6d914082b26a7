#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "isofeed/sharding/replica.h"
#include "tests/support/status.h"
#include "unistd.h"

namespace isofeed {
namespace {

using Variables = std::vector<std::string>;

// What DiscoverLaunch says in an environment of these variables alone.
std::string LaunchIn(Variables variables) {
  std::vector<char*> pointers;
  for (std::string& variable : variables) pointers.push_back(variable.data());
  pointers.push_back(nullptr);
  char** const saved = std::exchange(environ, pointers.data());
  const absl::StatusOr<Launch> launch = DiscoverLaunch();
  environ = saved;
  if (!launch.ok()) return ErrorOf(launch);
  return absl::StrCat(launch->replica.index, " of ", launch->replica.count,
                      ", local ", launch->local_rank);
}

TEST(DiscoverLaunch, FindsOneReplicaWithoutALauncher) {
  EXPECT_EQ(LaunchIn({}), "0 of 1, local 0");
}

TEST(DiscoverLaunch, ReadsEachLauncherAndPrefersTheInnermost) {
  Variables variables = {"SLURM_PROCID=5", "SLURM_NTASKS=64",
                         "SLURM_STEP_NUM_TASKS=6", "SLURM_LOCALID=1"};
  EXPECT_EQ(LaunchIn(variables), "5 of 6, local 1");
  variables.insert(variables.end(),
                   {"PMI_RANK=6", "PMI_SIZE=7", "MPI_LOCALRANKID=2"});
  EXPECT_EQ(LaunchIn(variables), "6 of 7, local 2");
  variables.insert(variables.end(),
                   {"OMPI_COMM_WORLD_RANK=7", "OMPI_COMM_WORLD_SIZE=8",
                    "OMPI_COMM_WORLD_LOCAL_RANK=3"});
  EXPECT_EQ(LaunchIn(variables), "7 of 8, local 3");
  variables.insert(variables.end(),
                   {"RANK=12", "WORLD_SIZE=16", "LOCAL_RANK=4"});
  EXPECT_EQ(LaunchIn(variables), "12 of 16, local 4");
}

TEST(DiscoverLaunch, TakesALoneProcessInABatchScriptForOneReplica) {
  EXPECT_EQ(LaunchIn({"SLURM_PROCID=0", "SLURM_NTASKS=8", "SLURM_LOCALID=0"}),
            "0 of 1, local 0");
}

TEST(DiscoverLaunch, NeedsNoLocalRank) {
  EXPECT_EQ(LaunchIn({"PMI_RANK=2", "PMI_SIZE=4"}), "2 of 4, local 0");
}

TEST(DiscoverLaunch, NamesABadVariableAndItsValue) {
  for (const std::string size : {"0", "-2", "", "four", "4.0", "4294967300"})
    EXPECT_THAT(LaunchIn({"RANK=0", "WORLD_SIZE=" + size}),
                Mentions("WORLD_SIZE is \"" + size + "\""));
  for (const std::string rank : {"4", "-1", "", "1x"}) {
    EXPECT_THAT(LaunchIn({"RANK=" + rank, "WORLD_SIZE=4"}),
                Mentions("RANK is \"" + rank + "\"", "0 to 3"));
    EXPECT_THAT(LaunchIn({"RANK=0", "WORLD_SIZE=4", "LOCAL_RANK=" + rank}),
                Mentions("LOCAL_RANK is \"" + rank + "\""));
  }
  EXPECT_THAT(LaunchIn({"WORLD_SIZE=4"}), Mentions("RANK is not set"));
}

TEST(DiscoverLaunch, RefusesMpichsPortMode) {
  EXPECT_THAT(LaunchIn({"PMI_ID=3"}), Mentions("PMI_ID", "MPI_Comm_size"));
}

}  // namespace
}  // namespace isofeed
