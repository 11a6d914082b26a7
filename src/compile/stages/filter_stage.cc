#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "src/base/features.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/compile/checks.h"
#include "src/compile/limits.h"
#include "src/compile/provenances.h"
#include "src/compile/stage_table.h"
#include "src/compile/tables.h"
#include "src/compile/verdict_cache.h"
#include "src/load/byte_cells.h"
#include "src/load/row_sink.h"
#include "src/prepare/filter_loader.h"
#include "src/prepare/lengths.h"
#include "src/prepare/row_totals.h"
#include "src/rng/hash.h"
#include "src/transforms/convert_row.h"

namespace isofeed::internal {
namespace {

using Leaves = RecordTable::Leaves;

struct FilterTest {
  std::vector<size_t> features;
  // It gives 1 for a row that is kept, and otherwise 0.
  Measure verdict;
  // The same from the length of the one feature, if the test needs no more.
  std::function<uint32_t(uint32_t)> verdict_on_length = nullptr;
};

absl::StatusOr<FilterTest> TestOfLength(const proto::Filter& spec,
                                        const Chain& chain) {
  const uint64_t low = spec.min_length();
  const uint64_t high = spec.has_max_length() ? spec.max_length() : kEndless;
  if (low > high)
    return Invalid("min_length is ", low, " but max_length is ", high,
                   "; swap them");
  if (!spec.cache_file().empty())
    return Invalid("a test of length keeps no cache_file; leave it out");
  ISOFEED_ASSIGN_OR_RETURN(const size_t feature,
                           FindSequence(chain.schema(), spec.feature()));
  const Feature tested = chain.schema()[feature];
  if (tested.shape.empty())
    return Invalid("\"", ToString({tested}),
                   "\" has no length; name a feature that has");
  const auto on_length = [=,
                          negate = spec.negate()](uint32_t length) -> uint32_t {
    return (length >= low && length <= high) != negate ? 1 : 0;
  };
  return FilterTest{
      {feature},
      [=](const Schema& schema, Columns cells, size_t row, Arena& arena) {
        return on_length(tested.is_variable()
                             ? LengthOfCell(schema, cells, row, arena)
                             : tested.shape[0]);
      },
      on_length};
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

absl::StatusOr<FilterTest> TestOfValue(const proto::Filter& spec,
                                       const Chain& chain) {
  ISOFEED_ASSIGN_OR_RETURN(const size_t feature,
                           FindFeature(chain.schema(), spec.feature()));
  const Feature tested = chain.schema()[feature];
  if (tested.is_variable() || UnitBytes(tested) != SizeOf(tested.dtype))
    return Invalid(
        "\"", ToString({tested}),
        "\" is not one number; name a feature that is, use one_of_text if it "
        "is text, or use a predicate");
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
  return FilterTest{
      {feature},
      [=, negate = spec.negate()](const Schema& /*schema*/, Columns cells,
                                  size_t row, Arena& /*arena*/) -> uint32_t {
        const double value = ToDouble(tested.dtype, cells[0][row].data);
        const bool matches =
            value >= low && value <= high &&
            (allowed.empty() ||
             std::binary_search(allowed.begin(), allowed.end(), value));
        return matches != negate ? 1 : 0;
      }};
}

absl::StatusOr<FilterTest> TestOfText(const proto::Filter& spec,
                                      const Chain& chain) {
  ISOFEED_ASSIGN_OR_RETURN(
      const size_t feature,
      FindBytes(chain.schema(), spec.feature(),
                "text; name a feature that is, or test a number with one_of"));
  const std::set<std::string, std::less<>> allowed(spec.one_of_text().begin(),
                                                   spec.one_of_text().end());
  return FilterTest{
      {feature},
      [allowed, negate = spec.negate()](const Schema& /*schema*/, Columns cells,
                                        size_t row,
                                        Arena& /*arena*/) -> uint32_t {
        return allowed.contains(TextOf(cells[0][row])) != negate ? 1 : 0;
      }};
}

absl::StatusOr<FilterTest> TestOfPredicate(const proto::Filter& spec,
                                           const BoundCode& code,
                                           const Chain& chain) {
  const auto bound = code.predicates.find(spec.predicate());
  const std::shared_ptr<const Predicate> predicate =
      bound != code.predicates.end() && *bound->second ? bound->second
                                                       : nullptr;
  // With a version, its verdicts may be stored, so that it is never called.
  if (predicate == nullptr && spec.version().empty())
    return NotBound("predicate", spec.predicate());
  ISOFEED_ASSIGN_OR_RETURN(const std::vector<size_t> features,
                           FindFeatures(chain.schema(), {spec.inputs().begin(),
                                                         spec.inputs().end()}));
  for (const size_t feature : features) {
    if (std::count(features.begin(), features.end(), feature) > 1)
      return Invalid("`inputs` names \"", chain.schema()[feature].name,
                     "\" twice; name each feature once");
  }
  return FilterTest{
      features,
      [predicate, name = spec.predicate(), negate = spec.negate()](
          const Schema& schema, Columns cells, size_t row,
          Arena& arena) -> absl::StatusOr<uint32_t> {
        if (predicate == nullptr) return NotBound("predicate", name);
        absl::StatusOr<bool> kept;
        ISOFEED_RETURN_IF_ERROR(
            At(Guarded([&] {
                 return (kept = (*predicate)(
                             RowSink::Reader(schema, cells, row, arena)))
                     .status();
               }),
               "predicate \"", name, "\""));
        return *kept != negate ? 1 : 0;
      }};
}

absl::StatusOr<FilterTest> TestOf(const proto::Filter& spec,
                                  const BoundCode& code, const Chain& chain) {
  const bool by_length = spec.has_min_length() || spec.has_max_length();
  const bool by_value =
      spec.has_min() || spec.has_max() || !spec.one_of().empty();
  const bool by_predicate = !spec.predicate().empty();
  const bool by_text = !spec.one_of_text().empty();
  if (by_length + by_value + by_text + by_predicate != 1 ||
      (by_predicate ? !spec.feature().empty() : !spec.inputs().empty()))
    return Invalid(
        "give one test: a predicate and its inputs, a feature with "
        "min_length and max_length, a feature with min, max and one_of, or "
        "a feature with one_of_text");
  if (by_length) return TestOfLength(spec, chain);
  if (by_text) return TestOfText(spec, chain);
  return by_value ? TestOfValue(spec, chain)
                  : TestOfPredicate(spec, code, chain);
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
    const std::optional<uint64_t> stamp =
        records->identity().VersionForFilterCache();
    if (!stamp) {
      LogWarning(absl::StrCat("filter: not cached, because source \"", name,
                              "\" has no version"));
      return std::nullopt;
    }
    key = Mix64(Mix64(key + *stamp) + records->size());
  }
  return key;
}

absl::StatusOr<Leaves> Verdicts(const proto::Stage& stage,
                                const FilterTest& test, Compiler& compiler,
                                Chain& chain) {
  if (test.verdict_on_length)
    return JudgeLengths(compiler, chain, stage, test.features[0],
                        test.verdict_on_length);
  const proto::Filter& spec = stage.filter();
  const CompiledPipeline& pipeline = compiler.pipeline();
  std::optional<uint64_t> key;
  if (!spec.cache_file().empty()) {
    if (spec.version().empty())
      return Invalid(
          "cache_file needs a version; give any text, and change it whenever "
          "the predicate's code, or that of a map before it, changes");
    ISOFEED_RETURN_IF_ERROR(CheckKeyedByRecord(chain));
    ISOFEED_ASSIGN_OR_RETURN(const std::vector<uint64_t> sizes,
                             LeafSizes(compiler, chain));
    if (const uint64_t records =
            std::accumulate(sizes.begin(), sizes.end(), uint64_t{0});
        records > kMaxHeapTableRecords)
      return Invalid("a cache_file holds at most 2^31 verdicts, not ", records,
                     "; leave it out, because with a version the verdicts are "
                     "stored anyway");
    key = VerdictKey(pipeline, chain);
    if (auto cached =
            key ? ReadVerdicts(spec.cache_file(), *key, sizes) : std::nullopt)
      return *std::move(cached);
  }
  ISOFEED_ASSIGN_OR_RETURN(
      Leaves leaves,
      MeasureChain(compiler, chain, stage, test.features, test.verdict));
  // The file could not say which verdicts are only stand-ins.
  if (key && !pipeline.needed_masks && pipeline.suspects.empty())
    ISOFEED_RETURN_IF_ERROR(WriteVerdicts(spec.cache_file(), *key, leaves));
  return leaves;
}

}  // namespace

absl::Status CompileFilter(const proto::Stage& stage, Compiler& compiler,
                           Chain& chain) {
  ISOFEED_ASSIGN_OR_RETURN(const FilterTest test,
                           TestOf(stage.filter(), compiler.code(), chain));
  if (compiler.options().filters_as_rows_load) {
    ISOFEED_RETURN_IF_ERROR(chain.Settle());
    chain.branch.loader =
        MakeFilterLoader(chain.branch.loader, test.features, test.verdict);
    return absl::OkStatus();
  }
  TablePtr verdicts = compiler.TableOfDonor();
  if (verdicts == nullptr) {
    ISOFEED_ASSIGN_OR_RETURN(Leaves leaves,
                             Verdicts(stage, test, compiler, chain));
    verdicts = AdoptTable(compiler, chain, std::move(leaves));
  }
  if (chain.order->endless() && verdicts->Max() == 0)
    return Invalid(
        "it keeps no record of an endless dataset, and would search forever; "
        "loosen it");
  const uint64_t stage_id = compiler.StageId("filter", chain);
  if (!chain.order->traits().stable) {
    chain.order = MakeScannedFilter(std::move(chain.order), verdicts, stage_id);
    return absl::OkStatus();
  }
  ISOFEED_RETURN_IF_ERROR(LeafSizes(compiler, chain).status());
  Provenance provenance = JoinedProvenance(chain);
  DependOn(stage, compiler.code(), {&provenance, 1});
  chain.order->Number();
  ISOFEED_ASSIGN_OR_RETURN(auto kept,
                           KeptPositionsOf(*chain.order, *verdicts, provenance,
                                           compiler.options().preparation));
  chain.order = MakeIndexedFilter(std::move(chain.order), std::move(kept));
  return absl::OkStatus();
}

}  // namespace isofeed::internal

namespace isofeed {

using internal::DatasetAccess;

Dataset Dataset::Filter(const std::string& name, const FilterOptions& options,
                        Predicate predicate) const {
  proto::Stage stage;
  proto::Filter& spec = *stage.mutable_filter();
  spec.set_predicate(name);
  spec.mutable_inputs()->Assign(options.inputs.begin(), options.inputs.end());
  std::error_code ignored;
  if (!options.cache_file.empty())
    spec.set_cache_file(
        std::filesystem::absolute(options.cache_file, ignored).string());
  spec.set_version(options.version);
  internal::BoundCode code;
  code.predicates[name] =
      std::make_shared<const Predicate>(std::move(predicate));
  return DatasetAccess::Append(
      *this, std::move(stage), code,
      name.empty() ? internal::Invalid("a filter has no name; give one")
                   : absl::OkStatus());
}

Dataset Dataset::FilterByLength(const std::string& feature, uint64_t min,
                                uint64_t max) const {
  proto::Stage stage;
  proto::Filter& spec = *stage.mutable_filter();
  spec.set_feature(feature);
  if (min != 0 || max == kEndless) spec.set_min_length(min);
  if (max != kEndless) spec.set_max_length(max);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::FilterByValue(const std::string& feature,
                               const ValueTest& test) const {
  proto::Stage stage;
  proto::Filter& spec = *stage.mutable_filter();
  spec.set_feature(feature);
  if (test.min) spec.set_min(*test.min);
  if (test.max) spec.set_max(*test.max);
  spec.mutable_one_of()->Assign(test.one_of.begin(), test.one_of.end());
  spec.mutable_one_of_text()->Assign(test.one_of_text.begin(),
                                     test.one_of_text.end());
  spec.set_negate(test.negate);
  return DatasetAccess::Append(*this, std::move(stage));
}

}  // namespace isofeed
