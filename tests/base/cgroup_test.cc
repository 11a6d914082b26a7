#include "gtest/gtest.h"
#include "sched.h"
#include "src/base/machine.h"
#include "tests/support/temp_dir.h"

namespace isofeed {
namespace {

using internal::CgroupCores;
using internal::CgroupMemory;

TEST(CgroupCores, RoundsAVersion2QuotaUp) {
  const TempDir root;
  for (const auto& [text, cores] : {std::pair{"200000 100000\n", 2},
                                    {"250000 100000\n", 3},
                                    {"1000 100000\n", 1},
                                    {"max 100000\n", 0}}) {
    root.Write("job/cpu.max", text);
    EXPECT_EQ(CgroupCores(root.path(), "0::/job\n"), cores) << text;
  }
}

TEST(CgroupCores, TakesTheTightestAncestor) {
  const TempDir root;
  root.Write("cpu.max", "800000 100000\n");
  root.Write("a/cpu.max", "300000 100000\n");
  root.Write("a/b:c/cpu.max", "max 100000\n");
  root.Write("a/b:c/d/cpu.max", "500000 100000\n");
  root.Write("other/cpu.max", "100000 100000\n");
  EXPECT_EQ(CgroupCores(root.path(), "0::/a/b:c/d\n"), 3);
  EXPECT_EQ(CgroupCores(root.path(), "0::/\n"), 8);
}

TEST(CgroupCores, ReadsOnlyTheCpuControllerOfVersion1) {
  const TempDir root;
  root.Write("cpuset/job/cpu.cfs_quota_us", "50000\n");
  root.Write("cpuset/job/cpu.cfs_period_us", "50000\n");
  root.Write("cpu,cpuacct/job/cpu.cfs_quota_us", "200000\n");
  root.Write("cpu,cpuacct/job/cpu.cfs_period_us", "50000\n");
  const std::string membership = "5:cpuset:/job\n4:cpu,cpuacct:/job\n0::/\n";
  EXPECT_EQ(CgroupCores(root.path(), membership), 4);
  root.Write("cpu,cpuacct/job/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(CgroupCores(root.path(), membership), 0);
}

// Slurm sets the limit on the job, and runs the process in a step below it.
TEST(CgroupMemory, TakesTheTightestAncestorInEitherVersion) {
  const TempDir root;
  root.Write("slurm/memory.max", "9000000000\n");
  root.Write("slurm/job/memory.max", "4000000000\n");
  root.Write("slurm/job/step/memory.max", "max\n");
  EXPECT_EQ(CgroupMemory(root.path(), "0::/slurm/job/step\n"), 4'000'000'000);
  EXPECT_EQ(CgroupMemory(root.path(), "0::/elsewhere\n"), 0);
  root.Write("memory/job/memory.limit_in_bytes", "2000000000\n");
  root.Write("memory/job/step/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_EQ(CgroupMemory(root.path(), "7:memory:/job/step\n"), 2'000'000'000);
}

// A container sees its own cgroup as the root, but may be told the host's path.
TEST(CgroupCores, FindsAContainersQuotaAtTheRoot) {
  const TempDir root;
  root.Write("cpu/cpu.cfs_quota_us", "150000\n");
  root.Write("cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(CgroupCores(root.path(), "3:cpu:/docker/0123abcd\n"), 2);
}

TEST(CgroupCores, FindsNoQuotaInWhatItCannotRead) {
  const TempDir root;
  for (const char* text : {"", "x y", "100000", "100000 0", "-5 100000"}) {
    root.Write("cpu.max", text);
    EXPECT_EQ(CgroupCores(root.path(), "0::/\n"), 0) << text;
  }
  root.Write("cpu.max", "100000 100000");
  for (const char* membership : {"", "\n", "nonsense", "0:/"})
    EXPECT_EQ(CgroupCores(root.path(), membership), 0) << membership;
}

TEST(AvailableCores, FollowsTheAffinity) {
  cpu_set_t all;
  ASSERT_EQ(sched_getaffinity(0, sizeof(all), &all), 0);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
  EXPECT_EQ(internal::AvailableCores(), 1);
  ASSERT_EQ(sched_setaffinity(0, sizeof(all), &all), 0);
}

}  // namespace
}  // namespace isofeed
