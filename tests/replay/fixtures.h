#ifndef ISOFEED_TESTS_REPLAY_FIXTURES_H_
#define ISOFEED_TESTS_REPLAY_FIXTURES_H_

#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "isofeed/isofeed.h"
#include "tests/support/batches.h"
#include "tests/support/documents.h"
#include "tests/support/temp_dir.h"

namespace isofeed {

inline Dataset Endless(const std::string& name, int64_t start) {
  return Range(5000, {name, start}).Shuffle().Repeat();
}

inline Dataset NoisyMixture() {
  return WithNoise(
             SampleFromDatasets({{Range(150, {"a"}).Shuffle(), 3},
                                 {Range(10, {"b"}).Shuffle().Repeat(5), 1}}))
      .Batch(12)
      .WithSeed(7);
}

// A file of `count` uint16 tokens that count up from `first`.
inline void WriteShard(const TempDir& folder, const std::string& name,
                       int first, size_t count) {
  std::vector<uint16_t> tokens(count);
  std::iota(tokens.begin(), tokens.end(), first);
  folder.Write(name, BytesOf(tokens));
}

// Three such files in `subfolder`, and a spec for them, whose path it returns.
inline std::string WriteShards(const TempDir& folder,
                               const std::string& subfolder) {
  for (int i = 0; i < 3; ++i)
    WriteShard(folder, subfolder + "/" + std::to_string(i) + ".bin", 1000 * i,
               200);
  return folder.Write(subfolder + "/spec.txtpb", R"(seed: 3
    stages { tokens { name: "t" paths: "*.bin" length: 4 dtype: UINT16 } }
    stages { shuffle {} }
    stages { batch { size: 8 } })");
}

inline SeenSteps Slice(const SeenSteps& steps, size_t begin,
                       size_t end = SIZE_MAX) {
  return {steps.begin() + begin, steps.begin() + std::min(end, steps.size())};
}

inline Checkpoint SaveAfter(const Dataset& data, uint64_t steps,
                            const IterateOptions& options = {}) {
  Iterator iterator = data.Iterate(options).value();
  Drain(iterator, steps);
  return iterator.Save().value();
}

}  // namespace isofeed

#endif  // ISOFEED_TESTS_REPLAY_FIXTURES_H_
