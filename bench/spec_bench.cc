// Prints the elements a second of a C++ loop over an endless spec, for
// python_bench.py to compare with.

#include <cstdint>
#include <cstdio>

#include "absl/strings/numbers.h"
#include "bench/harness.h"
#include "isofeed/isofeed.h"

namespace {

using isofeed::bench::OrDie;

double Rate(isofeed::Iterator& batches, double seconds) {
  const isofeed::bench::Stopwatch watch;
  uint64_t elements = 0;
  while (watch.seconds() < seconds) {
    const isofeed::Batch batch = OrDie(batches.Next());
    if (!batch)
      OrDie(absl::InvalidArgumentError("the spec ends; add a repeat"));
    elements += batch.rows();
  }
  return static_cast<double>(elements) / watch.seconds();
}

}  // namespace

int main(int argc, char** argv) {
  double seconds = 0;
  if (argc != 3 || !absl::SimpleAtod(argv[2], &seconds)) {
    std::fputs("Usage: spec_bench SPEC SECONDS\n", stderr);
    return 2;
  }
  isofeed::Iterator batches =
      OrDie(OrDie(isofeed::LoadSpec(argv[1])).Iterate());
  Rate(batches, seconds);  // Maps the pages of the files.
  absl::PrintF("%.0f\n", Rate(batches, seconds));
}
