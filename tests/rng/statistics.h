#ifndef ISOFEED_TESTS_RNG_STATISTICS_H_
#define ISOFEED_TESTS_RNG_STATISTICS_H_

// Test statistics, each as a number of standard deviations from chance.

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <vector>

namespace isofeed {

// Chance passes the first limit about once in two million tries, and the second
// never. Every seed is fixed, so no test is flaky.
inline constexpr double kPlausible = 5;
inline constexpr double kRejected = 10;

// Multiplies the samples of the statistical tests.
inline uint64_t Effort() {
  const char* text = std::getenv("ISOFEED_TEST_EFFORT");
  return text == nullptr ? 1 : std::strtoull(text, nullptr, 10);
}

// Pearson's statistic for cells that should be equally likely.
inline double ChiSquare(const std::vector<uint32_t>& counts) {
  double total = 0;
  for (const uint32_t count : counts) total += count;
  const double expected = total / counts.size();
  double sum = 0;
  for (const uint32_t count : counts)
    sum += (count - expected) * (count - expected);
  return sum / expected;
}

// By Wilson and Hilferty's approximation. Counts that are too even fail too.
inline double Unevenness(const std::vector<uint32_t>& counts) {
  const double freedom = counts.size() - 1;
  const double variance = 2 / (9 * freedom);
  return std::abs(std::cbrt(ChiSquare(counts) / freedom) - (1 - variance)) /
         std::sqrt(variance);
}

class Sample {
 public:
  void Add(double x) {
    const double step = x - mean_;
    mean_ += step / ++count_;
    squares_ += step * (x - mean_);
  }

  // Welch's statistic for the difference of two means.
  double DistanceFrom(const Sample& other) const {
    return std::abs(mean_ - other.mean_) /
           std::sqrt(MeanVariance() + other.MeanVariance());
  }

 private:
  double MeanVariance() const { return squares_ / (count_ - 1) / count_; }

  double count_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

}  // namespace isofeed

#endif  // ISOFEED_TESTS_RNG_STATISTICS_H_
