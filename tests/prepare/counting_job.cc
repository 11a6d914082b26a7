// A job whose map notes each record that it is called for. jobs_test.py runs
// it.
//
//   counting_job prepare|train FOLDER [RECORD_TO_DIE_AT]

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <string>

#include "absl/status/status.h"
#include "isofeed/isofeed.h"

namespace {

isofeed::Dataset Job(const std::string& folder,
                     const std::string& fatal_record) {
  const int calls = open("calls", O_WRONLY | O_CREAT | O_APPEND, 0666);
  const auto tokenise = [=](const isofeed::Row& in, isofeed::RowWriter& out,
                            isofeed::Rng& /*rng*/) {
    const auto bytes = in.Read<uint8_t>(0);
    const std::string line(bytes.begin(), bytes.end());
    if (line == fatal_record) raise(SIGKILL);
    std::copy(bytes.begin(), bytes.end(),
              out.Write<uint16_t>(0, bytes.size()).begin());
    usleep(50);
    return write(calls, (line + "\n").data(), line.size() + 1) > 0
               ? absl::OkStatus()
               : absl::InternalError("cannot note the call");
  };
  return isofeed::Files("text")
      .Map("tokenise",
           {.outputs = {{"value",
                         isofeed::DType::kUint16,
                         {isofeed::kVariable}}},
            .version = "1"},
           tokenise)
      .FilterByLength("value", 2)
      .Snapshot(folder)
      .Shuffle()
      .Pack(32)
      .Batch(8);
}

absl::Status Run(const std::string& mode, const isofeed::Dataset& job) {
  if (mode == "prepare") {
    isofeed::PrepareOptions options = {.threads = 2};
    const absl::Status launched = isofeed::TakeTaskFromLauncher(options);
    return launched.ok() ? isofeed::Prepare(job, options).status() : launched;
  }
  isofeed::Iterator stopped = job.Iterate({.epochs = 2}).value();
  for (int step = 0; step < 10; ++step) stopped.Next().value();
  isofeed::Iterator resumed =
      job.Iterate({.epochs = 2, .resume = stopped.Save().value()}).value();
  while (resumed.Next().value()) {
  }
  std::ofstream("job.txtpb") << job.ToSpec();
  std::cout << resumed.JobTally().value().elements << "\n";
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const absl::Status status =
      Run(argv[1], Job(argv[2], argc > 3 ? argv[3] : ""));
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
