#include <algorithm>
#include <cmath>
#include <utility>

#include "src/base/features.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/compile/checks.h"
#include "src/compile/metadata.h"
#include "src/compile/verdict_cache.h"
#include "src/load/row_sink.h"
#include "src/rng/hash.h"
#include "src/transforms/convert_row.h"

namespace isofeed::internal {

namespace {

using Leaves = RecordTable::Leaves;

absl::StatusOr<Leaves> VerdictsByLength(const proto::Filter& spec,
                                        Compiler& compiler, Chain& chain) {
  const uint64_t high = spec.has_max_length() ? spec.max_length() : kEndless;
  if (spec.min_length() > high)
    return Invalid("min_length is ", spec.min_length(), " but max_length is ",
                   high, "; swap them");
  ISOFEED_ASSIGN_OR_RETURN(const size_t feature,
                           FindSequence(chain.schema(), spec.feature()));
  ISOFEED_ASSIGN_OR_RETURN(Leaves leaves,
                           MeasureLengths(compiler, chain, feature));
  const auto verdict = [&](uint32_t length) -> uint32_t {
    return (length >= spec.min_length() && length <= high) != spec.negate() ? 1
                                                                            : 0;
  };
  for (RecordTable::Leaf& leaf : leaves) {
    if (leaf.values == nullptr) {
      leaf.constant = verdict(leaf.constant);
      continue;
    }
    auto verdicts =
        std::make_shared<std::vector<uint32_t>>(leaf.values->size());
    std::transform(leaf.values->begin(), leaf.values->end(), verdicts->begin(),
                   verdict);
    leaf.values = std::move(verdicts);
  }
  return leaves;
}

// What to compare the feature's values with, as doubles, so that 0.1 matches a
// float32's 0.1.
absl::StatusOr<double> Comparable(const Feature& feature, double number) {
  if (!std::isfinite(number)) return number;
  if (IsFloat(feature.dtype)) {
    const uint64_t bits = FromDouble(feature.dtype, number);
    const double rounded = ToDouble(feature.dtype, &bits);
    return std::isinf(rounded) ? number : rounded;
  }
  if (SizeOf(feature.dtype) == 8 && std::abs(number) >= 0x1p53)
    return Invalid(number,
                   " cannot be told from its neighbours; use numbers "
                   "below 2^53, or a predicate");
  return number;
}

absl::StatusOr<Leaves> VerdictsByValue(const proto::Filter& spec,
                                       Compiler& compiler, Chain& chain) {
  ISOFEED_ASSIGN_OR_RETURN(const size_t feature,
                           FindFeature(chain.schema(), spec.feature()));
  const Feature tested = chain.schema()[feature];
  if (tested.is_variable() || UnitBytes(tested) != SizeOf(tested.dtype))
    return Invalid(
        "\"", ToString({tested}),
        "\" is not one number; name a feature that is, or use a predicate");
  ISOFEED_ASSIGN_OR_RETURN(
      const double low,
      Comparable(tested, spec.has_min() ? spec.min() : -HUGE_VAL));
  ISOFEED_ASSIGN_OR_RETURN(
      const double high,
      Comparable(tested, spec.has_max() ? spec.max() : HUGE_VAL));
  if (!(low <= high))
    return Invalid("min is ", low, " and max is ", high,
                   "; use numbers, the lower first");
  std::vector<double> allowed;
  for (const double value : spec.one_of()) {
    if (std::isnan(value)) return Invalid("one_of holds nan; use numbers");
    ISOFEED_ASSIGN_OR_RETURN(allowed.emplace_back(), Comparable(tested, value));
  }
  std::sort(allowed.begin(), allowed.end());
  return MeasureRows(
      compiler, chain, {feature},
      [&](const Schema& /*schema*/, Columns cells, size_t row,
          Arena& /*arena*/) -> uint32_t {
        const double value = ToDouble(tested.dtype, cells[0][row].data);
        const bool matches =
            value >= low && value <= high &&
            (allowed.empty() ||
             std::binary_search(allowed.begin(), allowed.end(), value));
        return matches != spec.negate() ? 1 : 0;
      });
}

absl::StatusOr<Leaves> VerdictsByPredicate(const proto::Filter& spec,
                                           Compiler& compiler, Chain& chain) {
  const auto bound = compiler.code().predicates.find(spec.predicate());
  if (bound == compiler.code().predicates.end() || !*bound->second)
    return NotBound("predicate", spec.predicate());
  ISOFEED_ASSIGN_OR_RETURN(const std::vector<size_t> features,
                           FindFeatures(chain.schema(), {spec.inputs().begin(),
                                                         spec.inputs().end()}));
  return MeasureRows(compiler, chain, features,
                     [&](const Schema& schema, Columns cells, size_t row,
                         Arena& arena) -> absl::StatusOr<uint32_t> {
                       absl::StatusOr<bool> kept;
                       ISOFEED_RETURN_IF_ERROR(
                           At(Guarded([&] {
                                return (kept = (*bound->second)(RowSink::Reader(
                                            schema, cells, row, arena)))
                                    .status();
                              }),
                              "predicate \"", spec.predicate(), "\""));
                       return *kept != spec.negate() ? 1 : 0;
                     });
}

// Of the stages up to this one, and of the data. Nothing if a source cannot
// vouch that it is unchanged.
std::optional<uint64_t> VerdictKey(const CompiledPipeline& pipeline,
                                   const Chain& chain) {
  uint64_t key =
      Mix64(chain.recipe + std::min<uint64_t>(pipeline.bad_record_limit, 1));
  for (uint32_t leaf = chain.branch.first_leaf; leaf < chain.branch.end_leaf;
       ++leaf) {
    const auto& [name, records] = pipeline.SourceOfLeaf(leaf);
    const std::optional<uint64_t> stamp = records->Stamp();
    if (!stamp) {
      LogWarning(absl::StrCat("filter: not cached, because source \"", name,
                              "\" has no version"));
      return std::nullopt;
    }
    key = Mix64(Mix64(key + *stamp) + records->size());
  }
  return key;
}

absl::StatusOr<Leaves> Verdicts(const proto::Filter& spec, Compiler& compiler,
                                Chain& chain) {
  const bool by_length = spec.has_min_length() || spec.has_max_length();
  const bool by_value =
      spec.has_min() || spec.has_max() || !spec.one_of().empty();
  const bool by_predicate = !spec.predicate().empty();
  if (by_length + by_value + by_predicate != 1 ||
      (by_predicate ? !spec.feature().empty() : !spec.inputs().empty()))
    return Invalid(
        "give one test: a predicate and its inputs, or a feature with "
        "min_length and max_length, or a feature with min, max and one_of");
  if (by_length && !spec.cache_file().empty())
    return Invalid("a test of length keeps no cache_file; leave it out");
  if (by_length) return VerdictsByLength(spec, compiler, chain);

  std::optional<uint64_t> key;
  if (!spec.cache_file().empty()) {
    if (spec.version().empty())
      return Invalid(
          "cache_file needs a version; give any text, and change it whenever "
          "the predicate's code, or that of a map before it, changes");
    ISOFEED_RETURN_IF_ERROR(CheckKeyedByRecord(chain));
    ISOFEED_ASSIGN_OR_RETURN(const std::vector<uint64_t> sizes,
                             LeafSizes(compiler, chain));
    key = VerdictKey(compiler.pipeline(), chain);
    if (auto cached =
            key ? ReadVerdicts(spec.cache_file(), *key, sizes) : std::nullopt)
      return *std::move(cached);
  }
  ISOFEED_ASSIGN_OR_RETURN(Leaves leaves,
                           (by_value ? VerdictsByValue : VerdictsByPredicate)(
                               spec, compiler, chain));
  if (key)
    ISOFEED_RETURN_IF_ERROR(WriteVerdicts(spec.cache_file(), *key, leaves));
  return leaves;
}

}  // namespace

absl::StatusOr<NodePtr> CompileFilter(const proto::Filter& spec,
                                      Compiler& compiler, Chain& chain) {
  ISOFEED_ASSIGN_OR_RETURN(Leaves leaves, Verdicts(spec, compiler, chain));
  const TablePtr verdicts = AdoptTable(compiler, chain, std::move(leaves));
  if (chain.order->endless() && verdicts->Max() == 0)
    return Invalid(
        "it keeps no record of an endless dataset, and would search forever; "
        "loosen it");
  if (chain.order->traits().stable)
    ISOFEED_RETURN_IF_ERROR(LeafSizes(compiler, chain).status());
  return MakeFilter(std::move(chain.order), verdicts,
                    compiler.StageId("filter", chain));
}

}  // namespace isofeed::internal
