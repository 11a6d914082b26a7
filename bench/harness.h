#ifndef ISOFEED_BENCH_HARNESS_H_
#define ISOFEED_BENCH_HARNESS_H_

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"

namespace isofeed::bench {

inline void OrDie(const absl::Status& status) {
  if (status.ok()) return;
  absl::FPrintF(stderr, "%s\n", status.message());
  std::exit(2);
}

template <typename T>
T OrDie(absl::StatusOr<T> result) {
  OrDie(result.status());
  return *std::move(result);
}

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() -
                                         start_)
        .count();
  }

 private:
  std::chrono::steady_clock::time_point start_ =
      std::chrono::steady_clock::now();
};

inline double Median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

// The median of what each contender returns. They take turns, so that a noisy
// moment hurts all alike.
inline std::vector<double> Race(
    int rounds, const std::vector<std::function<double()>>& contenders) {
  std::vector<std::vector<double>> results(contenders.size());
  for (int round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < contenders.size(); ++i)
      results[i].push_back(contenders[i]());
  }
  std::vector<double> medians(results.size());
  std::transform(results.begin(), results.end(), medians.begin(), Median);
  return medians;
}

// Stops the compiler from dropping the work that made `value`.
template <typename T>
void Keep(const T& value) {
  asm volatile("" : : "g"(&value) : "memory");
}

}  // namespace isofeed::bench

#endif  // ISOFEED_BENCH_HARNESS_H_
