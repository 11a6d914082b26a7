#ifndef ISOFEED_SRC_CLI_COMMANDS_H_
#define ISOFEED_SRC_CLI_COMMANDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/isofeed.h"

namespace isofeed::cli {

// The values of every command's flags. main.cc says what each means.
struct Flags {
  std::string input;
  bool needs_recording = false;
  std::vector<std::string> files;
  std::string output;
  std::string data;
  std::string spec;
  bool json = false;

  std::optional<uint64_t> seed, epoch, epochs, steps;
  uint64_t start_step = 0;
  std::vector<std::string> skips, masks;

  std::optional<int> replicas, replica;
  std::optional<int> peers, peer;
  std::optional<int> task, tasks;
  bool launched = false;
  bool mpi = false;

  int threads = 0;
  std::optional<int> prefetch;
  std::string device = "cpu";
  uint64_t resident_bytes = 0;
  uint64_t pinned_source_bytes = 0;
  std::string decode_on = "auto";
  bool time_stages = false;

  std::string checkpoint, resume, log;
  uint64_t checkpoint_every = 1000;

  std::string indices;
  std::string record;
  bool order_only = false;
  bool partial = false;
  bool starter_spec = false;
  bool details = false;
  std::string format = "auto";
  bool raw = false;
  ShowOptions show;
  std::string picture;
};

enum class Outcome { kSuccess = 0, kDifference = 1 };
using Result = absl::StatusOr<Outcome>;

// run, record and replay.
Result RunCommand(const Flags& flags);
Result PrepareCommand(const Flags& flags);
Result ChecksumCommand(const Flags& flags);
Result OrderCommand(const Flags& flags);
Result ShowCommand(const Flags& flags);
Result LocateCommand(const Flags& flags);
Result ExportCommand(const Flags& flags);
Result VerifyCommand(const Flags& flags);
Result DiffCommand(const Flags& flags);
Result MergeCommand(const Flags& flags);
Result ImportCommand(const Flags& flags);
Result InspectCommand(const Flags& flags);

}  // namespace isofeed::cli

#endif  // ISOFEED_SRC_CLI_COMMANDS_H_
