#include "src/compile/tables.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "src/base/features.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/compile/limits.h"
#include "src/compile/provenances.h"
#include "src/load/loaders.h"
#include "src/prepare/lengths.h"
#include "src/prepare/values.h"

namespace isofeed::internal {
namespace {

// For each leaf, the features of its source that `features` come from. Empty
// unless each has an origin in each leaf, with one type and shape.
std::vector<std::vector<size_t>> OriginsOf(
    const CompiledPipeline& pipeline, const Chain& chain,
    const std::vector<size_t>& features) {
  if (chain.order->traits().arity != 1) return {};
  std::vector<std::vector<size_t>> origins;
  const Schema& first =
      pipeline.SourceOfLeaf(chain.branch.first_leaf).records->schema();
  for (uint32_t leaf = chain.branch.first_leaf; leaf < chain.branch.end_leaf;
       ++leaf) {
    std::vector<size_t>& own = origins.emplace_back();
    for (size_t i = 0; i < features.size(); ++i) {
      const auto origin = chain.branch.loader->OriginOf(features[i], leaf);
      if (!origin) return {};
      own.push_back(origin->feature);
      const Feature& found = origin->source->schema()[origin->feature];
      const Feature& model = first[origins[0][i]];
      if (found.dtype != model.dtype || found.shape != model.shape) return {};
    }
  }
  return origins;
}

// The same measurement, but straight from a source and past every stage.
Measurement AtSource(Measurement measurement, const RecordSourcePtr& source,
                     uint32_t leaf, std::vector<size_t> origins) {
  const size_t measured = origins.size();
  for (size_t feature = 0; feature < source->schema().size(); ++feature) {
    if (std::count(origins.begin(), origins.end(), feature) == 0)
      origins.push_back(feature);
  }
  Schema schema = Subschema(source->schema(), origins);
  for (size_t i = 0; i < measured; ++i)
    schema[i].name =
        measurement.loader->schema()[std::exchange(measurement.features[i], i)]
            .name;
  measurement.loader =
      MakeSelectLoader(MakeSourceLoader(source, leaf), origins, schema);
  if (source->stored() != nullptr && !source->stored()->may_hold_bad_records())
    measurement.loads_all_features = false;
  return measurement;
}

// A plain array is quicker to look up, so the first few million numbers get
// one.
ValuesPtr PlainIfRoom(Compiler& compiler, ValuesPtr values) {
  return values->plain() == nullptr && compiler.TakePlainTable(values->size())
             ? Flattened(*values)
             : std::move(values);
}

std::set<uint64_t> MaskedIn(const Compiler& compiler,
                            const std::string& source) {
  std::set<uint64_t> records;
  for (const std::string& name : {source, std::string()}) {
    if (const auto found = compiler.options().masked.find(name);
        found != compiler.options().masked.end())
      records.insert(found->second.begin(), found->second.end());
  }
  return records;
}

// Another process may have read such a record well, and planned another order.
// So each is tried again when its row comes, and it is an error if it is good
// by then.
void NoteSuspects(const Measurement& measurement, const MeasuredLeaf& measured,
                  uint32_t leaf, uint32_t end_leaf,
                  CompiledPipeline& pipeline) {
  const std::string& name = pipeline.SourceOfLeaf(leaf).name;
  LogWarning(absl::StrCat(
      "source \"", name, "\": ", measured.bad_records.size(),
      " of its records cannot be read to plan with, such as record ",
      measured.bad_records[0],
      "; each keeps a place of length 1, and will be masked"));
  const auto recheck = [measurement, pass = measured.pass, name,
                        &leaf_ids =
                            pipeline.leaf_ids](absl::Span<const Piece> pieces) {
    std::vector<Piece> whole(pieces.begin(), pieces.end());
    for (Piece& piece : whole) piece.offset = piece.length = 0;
    const RowRef row = {whole.data(), static_cast<uint32_t>(whole.size()), 0};
    ISOFEED_ASSIGN_OR_RETURN(const auto numbers,
                             MeasureRows(measurement, {&row, 1}, leaf_ids));
    ISOFEED_RETURN_IF_ERROR(numbers[0].status());
    pass->Forget(pass->PartAt(whole[0].record));
    return Refused(
        "record ", whole[0].record, " of \"", name,
        "\" was bad when the order was planned but is good now, so this "
        "order may differ from that of other processes; check the storage, and "
        "start the job again");
  };
  const auto shared = std::make_shared<const decltype(recheck)>(recheck);
  for (const uint64_t record : measured.bad_records)
    pipeline.suspects[{leaf, record}] = {
        end_leaf,
        [shared](absl::Span<const Piece> pieces) { return (*shared)(pieces); }};
}

// `provenances` must cover the measurement. With `past_stages`, it reads the
// sources themselves if it can.
absl::StatusOr<RecordTable::Leaves> MeasureLeaves(
    Compiler& compiler, Chain& chain, Measurement measurement,
    const std::vector<Provenance>& provenances, bool past_stages) {
  CompiledPipeline& pipeline = compiler.pipeline();
  ISOFEED_RETURN_IF_ERROR(LeafSizes(compiler, chain).status());
  measurement.loader = chain.branch.loader;
  measurement.masks_bad_records = measurement.loads_all_features =
      pipeline.bad_record_limit > 0;
  const auto origins = past_stages
                           ? OriginsOf(pipeline, chain, measurement.features)
                           : std::vector<std::vector<size_t>>();
  chain.order->Number();
  RecordTable::Leaves leaves;
  for (uint32_t leaf = chain.branch.first_leaf, i = 0;
       leaf < chain.branch.end_leaf; ++leaf, ++i) {
    // No row starts with the counter that enumerate adds.
    if (pipeline.counter_leaves.contains(leaf)) {
      leaves.emplace_back(MakePlainValues({}));
      continue;
    }
    const auto& [name, source] = pipeline.SourceOfLeaf(leaf);
    Measurement own = origins.empty()
                          ? measurement
                          : AtSource(measurement, source, leaf, origins[i]);
    Provenance provenance = provenances[i];
    provenance.method = provenance.method.With(
        origins.empty() ? "through the stages" : "at the source");
    own.least_rows = provenance.costly || source->stored() == nullptr ? 1 : 64;
    ISOFEED_ASSIGN_OR_RETURN(
        const MeasuredLeaf measured,
        MeasureLeaf(own,
                    {*chain.order, leaf, *source, name, pipeline.leaf_ids,
                     provenance, MaskedIn(compiler, name)},
                    compiler.options().preparation));
    pipeline.needed_masks = pipeline.needed_masks || measured.needed_masks;
    if (!measured.bad_records.empty())
      NoteSuspects(own, measured, leaf, chain.branch.end_leaf, pipeline);
    // What later passes make of a table with stand-ins holds for that table
    // alone.
    if (measured.needed_masks || !measured.bad_records.empty())
      chain.provenances[i].method =
          chain.provenances[i].method.With(measured.values->Hash(0));
    leaves.emplace_back(PlainIfRoom(compiler, measured.values));
  }
  return leaves;
}

// Empty unless the index of every leaf's source holds the lengths.
absl::StatusOr<RecordTable::Leaves> LengthsInIndexes(Compiler& compiler,
                                                     const Chain& chain,
                                                     size_t feature) {
  RecordTable::Leaves leaves;
  const CompiledPipeline& pipeline = compiler.pipeline();
  if (chain.order->traits().arity != 1) return leaves;
  for (uint32_t leaf = chain.branch.first_leaf; leaf < chain.branch.end_leaf;
       ++leaf) {
    const auto origin = chain.branch.loader->OriginOf(feature, leaf);
    if (!origin || origin->source->lengths() == nullptr)
      return RecordTable::Leaves();
    ValuesPtr& known =
        compiler.indexed_lengths()[{origin->source, origin->feature}];
    if (known == nullptr) {
      const auto& [name, source] = pipeline.SourceOfLeaf(leaf);
      const bool plain = source->stored() == nullptr ||
                         compiler.TakePlainTable(source->size());
      ISOFEED_ASSIGN_OR_RETURN(
          known, plain ? CopyOfKnownLengths(*source, origin->feature)
                       : KnownLengthsInPlace(
                             source, origin->feature,
                             compiler.source_definitions().at(name).provenance,
                             compiler.options().preparation));
      if (known == nullptr) return RecordTable::Leaves();
    }
    leaves.emplace_back(known);
  }
  return leaves;
}

// Of a feature's lengths in each leaf.
std::vector<Provenance> ProvenancesOfLengths(const Chain& chain,
                                             size_t feature) {
  std::vector<Provenance> provenances = chain.provenances;
  for (Provenance& provenance : provenances)
    provenance.method = provenance.method.With("lengths").With(feature);
  return provenances;
}

}  // namespace

absl::Status CheckKeyedByRecord(const Chain& chain) {
  if (chain.order->traits().keyed_by_record) return absl::OkStatus();
  return Invalid(
      "it needs each row to stand for one record, but these were packed, "
      "unbatched, or zipped or enumerated after a shuffle, a repeat or a "
      "mixture; move it before that stage");
}

absl::StatusOr<size_t> ArityOf(const Chain& chain) {
  if (const size_t arity = chain.order->traits().arity; arity != 0)
    return arity;
  return Invalid(
      "some rows are zipped from more records than others; zip each input "
      "alike");
}

absl::StatusOr<std::vector<uint64_t>> LeafSizes(Compiler& compiler,
                                                const Chain& chain) {
  std::vector<uint64_t> sizes;
  for (uint32_t leaf = chain.branch.first_leaf; leaf < chain.branch.end_leaf;
       ++leaf) {
    const auto& [name, records] = compiler.pipeline().SourceOfLeaf(leaf);
    sizes.push_back(compiler.pipeline().counter_leaves.contains(leaf)
                        ? 0
                        : records->size());
    const bool in_files = records->stored() != nullptr;
    if (sizes.back() >
        (in_files ? kMaxStoredTableRecords : kMaxHeapTableRecords))
      return Invalid(
          "it keeps a number for each record, but \"", name, "\" has ",
          sizes.back(), ", above the limit of ",
          in_files ? "2^40" : "2^31 for a source that is not in files",
          "; use several smaller sources");
  }
  return sizes;
}

absl::StatusOr<RecordTable::Leaves> MeasureChain(
    Compiler& compiler, Chain& chain, const proto::Stage& asker,
    const std::vector<size_t>& features, const Measure& measure) {
  ISOFEED_RETURN_IF_ERROR(CheckKeyedByRecord(chain));
  ISOFEED_RETURN_IF_ERROR(chain.Settle());
  const bool untouched = std::all_of(
      features.begin(), features.end(),
      [&](size_t feature) { return chain.branch.loader->BorrowsAll(feature); });
  std::vector<Provenance> provenances = chain.provenances;
  DependOn(asker, compiler.code(), absl::MakeSpan(provenances));
  return MeasureLeaves(
      compiler, chain,
      {.loader = nullptr, .features = features, .measure = measure},
      provenances, untouched);
}

absl::StatusOr<RecordTable::Leaves> MeasureLengths(Compiler& compiler,
                                                   Chain& chain,
                                                   size_t feature) {
  ISOFEED_RETURN_IF_ERROR(CheckKeyedByRecord(chain));
  const Feature measured = chain.schema()[feature];
  if (measured.shape.empty())
    return Invalid("\"", ToString({measured}),
                   "\" has no length; name a feature that has");
  if (!measured.is_variable())
    return RecordTable::Leaves(
        chain.branch.end_leaf - chain.branch.first_leaf,
        RecordTable::Leaf(static_cast<uint32_t>(measured.shape[0])));
  ISOFEED_RETURN_IF_ERROR(LeafSizes(compiler, chain).status());
  ISOFEED_ASSIGN_OR_RETURN(RecordTable::Leaves leaves,
                           LengthsInIndexes(compiler, chain, feature));
  if (!leaves.empty()) return leaves;
  return MeasureLeaves(compiler, chain,
                       {.loader = nullptr,
                        .features = {feature},
                        .measure = LengthOfCell,
                        .lengths_only = true},
                       ProvenancesOfLengths(chain, feature),
                       /*past_stages=*/true);
}

absl::StatusOr<RecordTable::Leaves> JudgeLengths(
    Compiler& compiler, Chain& chain, const proto::Stage& asker, size_t feature,
    const std::function<uint32_t(uint32_t)>& rule) {
  ISOFEED_ASSIGN_OR_RETURN(RecordTable::Leaves leaves,
                           MeasureLengths(compiler, chain, feature));
  std::vector<Provenance> provenances = ProvenancesOfLengths(chain, feature);
  DependOn(asker, compiler.code(), absl::MakeSpan(provenances));
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (leaves[i].values == nullptr) {
      leaves[i].constant = rule(leaves[i].constant);
      continue;
    }
    const RecordSource& source =
        *compiler.pipeline().SourceOfLeaf(chain.branch.first_leaf + i).records;
    ISOFEED_ASSIGN_OR_RETURN(
        ValuesPtr verdicts,
        MappedValues(*leaves[i].values, rule, source, provenances[i],
                     compiler.options().preparation));
    leaves[i] = RecordTable::Leaf(std::move(verdicts));
  }
  return leaves;
}

TablePtr AdoptTable(Compiler& compiler, const Chain& chain,
                    RecordTable::Leaves leaves) {
  return compiler.pipeline().tables.emplace_back(std::make_shared<RecordTable>(
      chain.branch.first_leaf, std::move(leaves)));
}

absl::StatusOr<TablePtr> LengthsOf(Compiler& compiler, Chain& chain,
                                   size_t feature) {
  TablePtr lengths = compiler.TableOfDonor();
  if (lengths == nullptr) {
    ISOFEED_ASSIGN_OR_RETURN(RecordTable::Leaves leaves,
                             MeasureLengths(compiler, chain, feature));
    lengths = AdoptTable(compiler, chain, std::move(leaves));
  }
  for (uint32_t leaf = chain.branch.first_leaf; leaf < chain.branch.end_leaf;
       ++leaf) {
    TablePtr& token_counts = compiler.pipeline().token_counts[leaf];
    if (token_counts == nullptr) token_counts = lengths;
  }
  return lengths;
}

absl::Status CheckNoneLonger(Compiler& compiler, Chain& chain, size_t feature,
                             const RecordTable& lengths, uint64_t limit,
                             absl::string_view fix) {
  if (lengths.Max() <= limit) return absl::OkStatus();
  chain.order->Number();
  const std::vector<Provenance> provenances =
      ProvenancesOfLengths(chain, feature);
  for (uint32_t leaf = chain.branch.first_leaf, i = 0;
       leaf < chain.branch.end_leaf; ++leaf, ++i) {
    if (compiler.pipeline().counter_leaves.contains(leaf)) continue;
    const auto& [name, source] = compiler.pipeline().SourceOfLeaf(leaf);
    ISOFEED_ASSIGN_OR_RETURN(
        const std::optional<uint64_t> record,
        FirstRecordLongerThan(
            limit, lengths,
            {*chain.order, leaf, *source, name, {}, provenances[i], {}},
            compiler.options().preparation));
    if (record.has_value())
      return Invalid("record ", *record, " of \"", name, "\" has a length of ",
                     lengths[{.record = *record,
                              .pass = 0,
                              .offset = 0,
                              .length = 0,
                              .leaf = leaf}],
                     ", above ", limit, "; ", fix);
  }
  return absl::OkStatus();
}

}  // namespace isofeed::internal
