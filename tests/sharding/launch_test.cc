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

TEST(DiscoverLaunch, ReadsMvapichJsrunAndFluxInsideSlurm) {
  for (Variables variables : std::vector<Variables>{
           {"MV2_COMM_WORLD_RANK=5", "MV2_COMM_WORLD_SIZE=8",
            "MV2_COMM_WORLD_LOCAL_RANK=1", "PMI_ID=5"},
           {"JSM_NAMESPACE_RANK=5", "JSM_NAMESPACE_SIZE=8",
            "JSM_NAMESPACE_LOCAL_RANK=1", "PMIX_RANK=5"},
           {"FLUX_TASK_RANK=5", "FLUX_JOB_SIZE=8", "FLUX_TASK_LOCAL_ID=1"}}) {
    EXPECT_EQ(LaunchIn(variables), "5 of 8, local 1");
    variables.insert(variables.end(), {"SLURM_PROCID=1", "SLURM_LOCALID=0",
                                       "SLURM_STEP_NUM_TASKS=2"});
    EXPECT_EQ(LaunchIn(variables), "5 of 8, local 1");
  }
}

TEST(DiscoverLaunch, TakesTheLocalRankFromALauncherThatAgrees) {
  for (const Variables& first : std::vector<Variables>{
           {"PMI_RANK=5", "PMI_SIZE=8"}, {"RANK=5", "WORLD_SIZE=8"}}) {
    for (Variables variables : std::vector<Variables>{
             {"SLURM_PROCID=5", "SLURM_STEP_NUM_TASKS=8", "SLURM_LOCALID=1"},
             {"FLUX_TASK_RANK=5", "FLUX_JOB_SIZE=8", "FLUX_TASK_LOCAL_ID=1"},
             {"PALS_RANKID=5", "PALS_LOCAL_RANKID=1"},
             {"PMI_RANK=5", "PMI_LOCAL_RANK=1"},
             {"LOCAL_RANK=1"}}) {
      variables.insert(variables.end(), first.begin(), first.end());
      EXPECT_EQ(LaunchIn(variables), "5 of 8, local 1") << variables[0];
    }
  }
  EXPECT_EQ(LaunchIn({"PMI_RANK=5", "PMI_SIZE=8", "SLURM_PROCID=1",
                      "SLURM_STEP_NUM_TASKS=2", "SLURM_LOCALID=1"}),
            "5 of 8, local 0");
}

TEST(DiscoverLaunch, RefusesARankWithoutASizeUntilBothAreGiven) {
  for (const std::string name : {"PALS_RANKID", "PMIX_RANK", "ALPS_APP_PE",
                                 "PMI_RANK", "JSM_NAMESPACE_RANK"}) {
    EXPECT_THAT(LaunchIn({name + "=0"}), Mentions(name, "RANK and WORLD_SIZE"));
    EXPECT_THAT(
        LaunchIn({name + "=3", "SLURM_PROCID=0", "SLURM_STEP_NUM_TASKS=1"}),
        Mentions(name));
    EXPECT_EQ(
        LaunchIn({name + "=3", "SLURM_PROCID=3", "SLURM_STEP_NUM_TASKS=4"}),
        "3 of 4, local 0");
    EXPECT_EQ(LaunchIn({name + "=3", "RANK=3", "WORLD_SIZE=4"}),
              "3 of 4, local 0");
  }
  EXPECT_THAT(LaunchIn({"RANK=3"}), Mentions("RANK is 3"));
}

TEST(DiscoverLaunch, RefusesTheProcessesThatLightningStarts) {
  for (const Variables& variables : std::vector<Variables>{
           // Its spawn, alone and as the one task of another launcher.
           {"LOCAL_RANK=1"},
           {"LOCAL_RANK=0", "MASTER_PORT=1"},
           {"LOCAL_RANK=1", "SLURM_PROCID=0", "SLURM_STEP_NUM_TASKS=1"},
           {"LOCAL_RANK=1", "SLURM_PROCID=1", "SLURM_STEP_NUM_TASKS=2",
            "SLURM_LOCALID=0"},
           // Its DDP, alone and in pods that each have a RANK.
           {"WORLD_SIZE=4", "NODE_RANK=1", "LOCAL_RANK=1"},
           {"WORLD_SIZE=4", "NODE_RANK=0", "LOCAL_RANK=1", "RANK=0"},
           {"WORLD_SIZE=4", "NODE_RANK=1", "LOCAL_RANK=0", "RANK=1"},
           {"WORLD_SIZE=4", "NODE_RANK=1", "LOCAL_RANK=1", "RANK=1"},
           {"WORLD_SIZE=2", "LOCAL_RANK=1", "RANK=0"}})
    EXPECT_THAT(LaunchIn(variables), Mentions("torch.distributed"));
}

TEST(DiscoverLaunch, AcceptsTrueRanksThatLookLikeThose) {
  for (const char* variable : {"LOCAL_RANK=0", "LOCAL_RANK=-1", "RANK=0"})
    EXPECT_EQ(LaunchIn({variable}), "0 of 1, local 0");
  EXPECT_EQ(LaunchIn({"WORLD_SIZE=4", "NODE_RANK=1", "LOCAL_RANK=1", "RANK=3"}),
            "3 of 4, local 1");
  EXPECT_EQ(LaunchIn({"WORLD_SIZE=2", "NODE_RANK=1", "LOCAL_RANK=0", "RANK=1"}),
            "1 of 2, local 0");
  EXPECT_EQ(LaunchIn({"WORLD_SIZE=4", "NODE_RANK=1", "LOCAL_RANK=0", "RANK=1",
                      "LOCAL_WORLD_SIZE=1"}),
            "1 of 4, local 0");
}

TEST(DiscoverLaunch, RefusesMpichsPortMode) {
  EXPECT_THAT(LaunchIn({"PMI_ID=3"}), Mentions("PMI_ID", "MPI_Comm_size"));
  EXPECT_THAT(
      LaunchIn({"PMI_ID=0", "SLURM_PROCID=0", "SLURM_STEP_NUM_TASKS=1"}),
      Mentions("PMI_ID"));
}

}  // namespace
}  // namespace isofeed
