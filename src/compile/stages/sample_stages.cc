#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "src/base/features.h"
#include "src/base/interrupt.h"
#include "src/base/status.h"
#include "src/compile/checks.h"
#include "src/compile/lanes.h"
#include "src/compile/stage_table.h"
#include "src/compile/tables.h"
#include "src/order/indexed.h"
#include "src/rng/portable_math.h"
#include "src/transforms/convert_row.h"

namespace isofeed::internal {

namespace {

constexpr uint64_t kMaxSampledRows = uint64_t{1} << 31;
constexpr uint32_t kMaxClasses = 1 << 24;

// One number for each of the chain's positions. `encode` makes it from the
// value of a feature.
absl::StatusOr<std::vector<uint32_t>> NumbersByPosition(
    const proto::Stage& stage, const std::string& name,
    absl::StatusOr<uint32_t> (*encode)(double), Compiler& compiler,
    Chain& chain) {
  if (!chain.order->traits().stable)
    return Invalid(
        "it takes the place of a shuffle; move it before any shuffle, repeat "
        "or mixture");
  ISOFEED_ASSIGN_OR_RETURN(const size_t feature,
                           FindFeature(chain.schema(), name));
  const Feature read = chain.schema()[feature];
  if (read.is_variable() || UnitBytes(read) != SizeOf(read.dtype))
    return Invalid("\"", ToString({read}),
                   "\" is not one number; name a feature that is");
  ISOFEED_RETURN_IF_ERROR(CheckKeyedByRecord(chain));
  ISOFEED_ASSIGN_OR_RETURN(chain.order, IndexIfStable(std::move(chain.order)));
  const uint64_t size = chain.order->traits().size.value_or(kEndless);
  ISOFEED_RETURN_IF_ERROR(
      CheckBetween("the number of rows", size, 1, kMaxSampledRows));

  TablePtr table = compiler.TableOfDonor();
  if (table == nullptr) {
    const Measure measure = [=](const Schema& /*schema*/, Columns cells,
                                size_t row, Arena& /*arena*/) {
      return encode(ToDouble(read.dtype, cells[0][row].data));
    };
    ISOFEED_ASSIGN_OR_RETURN(
        RecordTable::Leaves leaves,
        MeasureChain(compiler, chain, stage, {feature}, measure));
    table = AdoptTable(compiler, chain, std::move(leaves));
  }

  constexpr uint64_t kBlockRows = 4096;
  chain.order->Number();
  Workspace workspace;
  std::vector<uint32_t> numbers, block;
  numbers.reserve(size);
  for (uint64_t first = 0; first < size; first += kBlockRows) {
    workspace.rows.Clear();
    ResolveRange(*chain.order, workspace, {}, first,
                 std::min(first + kBlockRows, size), workspace.positions,
                 workspace.rows);
    ISOFEED_RETURN_IF_ERROR(workspace.error);
    ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
    table->Gather(workspace.rows, block);
    numbers.insert(numbers.end(), block.begin(), block.end());
  }
  return numbers;
}

absl::StatusOr<uint32_t> ClassOfValue(double value) {
  if (value >= 0 && value < kMaxClasses && value == std::floor(value))
    return static_cast<uint32_t>(value);
  return Damaged("the class is ", value, "; use whole numbers from 0 to ",
                 kMaxClasses - 1, ", or filter such rows out first");
}

absl::StatusOr<uint32_t> BitsOfWeight(double value) {
  if (value >= 0 && value <= std::numeric_limits<float>::max())
    return std::bit_cast<uint32_t>(static_cast<float>(value + 0.0));
  return Damaged("the weight is ", value, "; use finite numbers of 0 or more");
}

// Weights become whole numbers, of which the largest is 2^31.
template <typename WeightOf>
absl::Status FinishSample(size_t groups, const WeightOf& weight_of,
                          SampleRule rule, const Compiler& compiler,
                          Chain& chain) {
  ISOFEED_RETURN_IF_ERROR(CheckRowCount(rule.count));
  double largest = 0;
  for (size_t group = 0; group < groups; ++group)
    largest = std::max(largest, weight_of(group));
  if (largest == 0)
    return Invalid("every row has the weight 0; give some more");
  uint64_t sum = 0;
  rule.weight_ends.reserve(groups);
  for (size_t group = 0; group < groups; ++group) {
    sum +=
        static_cast<uint64_t>(std::ceil(weight_of(group) / largest * 0x1p31));
    rule.weight_ends.push_back(sum);
  }
  chain.order = MakeSample(std::move(chain.order), std::move(rule));
  return EnterLanes(compiler, chain);
}

}  // namespace

absl::Status CompileSampleByClass(const proto::Stage& stage, Compiler& compiler,
                                  Chain& chain) {
  const proto::SampleByClass& spec = stage.sample_by_class();
  if (!(std::abs(spec.power()) <= 4))
    return Invalid("power is ", spec.power(),
                   "; use -4 to 4, such as 0 for equal classes");
  for (const double weight : spec.weights()) {
    if (!(weight >= 0 && weight <= 1e100))
      return Invalid("a weight is ", weight, "; use 0 to 1e100");
  }
  ISOFEED_ASSIGN_OR_RETURN(
      const std::vector<uint32_t> classes,
      NumbersByPosition(stage, spec.feature(), ClassOfValue, compiler, chain));
  const size_t groups = std::ranges::max(classes) + 1;
  if (!spec.weights().empty() &&
      static_cast<size_t>(spec.weights_size()) < groups)
    return Invalid("there are ", spec.weights_size(),
                   " weights, but a row has the class ", groups - 1,
                   "; give one for each class");

  SampleRule rule = {
      .stage_id = compiler.StageId("sample_by_class", chain, spec.name()),
      .count = spec.count() != 0 ? spec.count() : classes.size(),
      .weight_ends = {},
      .members = std::vector<uint32_t>(classes.size()),
      .member_ends = std::vector<uint32_t>(groups)};
  std::vector<uint32_t> sizes(groups);
  for (const uint32_t own : classes) ++sizes[own];
  std::exclusive_scan(sizes.begin(), sizes.end(), rule.member_ends.begin(),
                      uint32_t{0});
  for (uint32_t position = 0; position < classes.size(); ++position)
    rule.members[rule.member_ends[classes[position]]++] = position;
  const auto weight_of = [&](size_t group) {
    if (sizes[group] == 0) return 0.0;
    return PortableExp(spec.power() * PortableLog(sizes[group])) *
           (spec.weights().empty() ? 1 : spec.weights(static_cast<int>(group)));
  };
  return FinishSample(groups, weight_of, std::move(rule), compiler, chain);
}

absl::Status CompileSampleByWeight(const proto::Stage& stage,
                                   Compiler& compiler, Chain& chain) {
  const proto::SampleByWeight& spec = stage.sample_by_weight();
  ISOFEED_ASSIGN_OR_RETURN(
      const std::vector<uint32_t> bits,
      NumbersByPosition(stage, spec.feature(), BitsOfWeight, compiler, chain));
  SampleRule rule;
  rule.stage_id = compiler.StageId("sample_by_weight", chain, spec.name());
  rule.count = spec.count() != 0 ? spec.count() : bits.size();
  const auto weight_of = [&](size_t position) -> double {
    return std::bit_cast<float>(bits[position]);
  };
  return FinishSample(bits.size(), weight_of, std::move(rule), compiler, chain);
}

}  // namespace isofeed::internal

namespace isofeed {

Dataset Dataset::SampleByClass(const std::string& feature,
                               const SampleByClassOptions& options) const {
  proto::Stage stage;
  proto::SampleByClass& spec = *stage.mutable_sample_by_class();
  spec.set_feature(feature);
  spec.set_power(options.power);
  spec.mutable_weights()->Assign(options.weights.begin(),
                                 options.weights.end());
  spec.set_count(options.count);
  spec.set_name(options.name);
  return internal::DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::SampleByWeight(const std::string& feature,
                                const SampleByWeightOptions& options) const {
  proto::Stage stage;
  stage.mutable_sample_by_weight()->set_feature(feature);
  stage.mutable_sample_by_weight()->set_count(options.count);
  stage.mutable_sample_by_weight()->set_name(options.name);
  return internal::DatasetAccess::Append(*this, std::move(stage));
}

}  // namespace isofeed
