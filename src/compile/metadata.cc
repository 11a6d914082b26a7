#include "src/compile/metadata.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>

#include "src/base/features.h"
#include "src/base/float_mode.h"
#include "src/base/log.h"
#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/compile/limits.h"
#include "src/load/loaders.h"

namespace isofeed::internal {

namespace {

// A part of the order tree that gives the same rows on every visit, and the
// scanned filters that stand between it and the chain's end.
struct StablePart {
  const Node* node;
  std::vector<const RecordTable*> filters;
};

void FindStableParts(const Node& node, std::vector<const RecordTable*> filters,
                     std::vector<StablePart>& parts) {
  if (node.traits().stable) return parts.push_back({&node, std::move(filters)});
  if (node.verdicts() != nullptr) filters.push_back(node.verdicts());
  for (const NodePtr& input : node.inputs())
    FindStableParts(*input, filters, parts);
}

// Calls `visit` from many threads with all the rows that can reach the chain's
// end, whatever the seed.
absl::Status ForEachRows(
    const Chain& chain,
    const std::function<absl::Status(absl::Span<const RowRef>, LoadContext&)>&
        visit) {
  // Few rows at a time bound the memory, and short tasks balance the threads.
  constexpr uint64_t kRowsAtOnce = 64;
  constexpr uint64_t kTasksAPart = 1024;
  chain.order->Number();
  std::vector<StablePart> parts;
  FindStableParts(*chain.order, {}, parts);
  for (const StablePart& part : parts) {
    const uint64_t size = *part.node->traits().size;
    const uint64_t task_rows = std::max(kRowsAtOnce, size / kTasksAPart);
    ISOFEED_RETURN_IF_ERROR(ParallelFor(
        DivideRoundingUp(size, task_rows), [&](size_t task) -> absl::Status {
          Workspace workspace;
          LoadContext context;
          std::vector<RowRef> rows;
          const uint64_t end = std::min(size, (task + 1) * task_rows);
          for (uint64_t begin = task * task_rows; begin < end;
               begin += kRowsAtOnce) {
            workspace.rows.Clear();
            ResolveRange(*part.node, workspace, {}, begin,
                         std::min(end, begin + kRowsAtOnce),
                         workspace.positions, workspace.rows);
            rows.clear();
            for (size_t i = 0; i < workspace.rows.size(); ++i) {
              const auto pieces = workspace.rows[i];
              if (std::all_of(part.filters.begin(), part.filters.end(),
                              [&](const RecordTable* filter) {
                                return (*filter)[pieces[0]] != 0;
                              }))
                rows.push_back({pieces.data(),
                                static_cast<uint32_t>(pieces.size()),
                                static_cast<uint32_t>(rows.size())});
            }
            if (!rows.empty()) ISOFEED_RETURN_IF_ERROR(visit(rows, context));
          }
          return absl::OkStatus();
        }));
  }
  return absl::OkStatus();
}

// Reads `features` straight from the sources, past every stage. Null unless
// each has an origin in each leaf, with one schema.
LoaderPtr DirectLoader(const CompiledPipeline& pipeline, const Chain& chain,
                       const std::vector<size_t>& features) {
  if (chain.order->traits().arity != 1) return nullptr;
  std::vector<LoaderBranch> branches;
  for (uint32_t leaf = chain.branch.first_leaf; leaf < chain.branch.end_leaf;
       ++leaf) {
    const auto& source = pipeline.SourceOfLeaf(leaf).records;
    std::vector<size_t> origins;
    for (const size_t feature : features) {
      const auto origin = chain.branch.loader->OriginOf(feature, leaf);
      if (!origin) return nullptr;
      origins.push_back(origin->feature);
    }
    Schema schema = Subschema(source->schema(), origins);
    for (size_t i = 0; i < schema.size(); ++i)
      schema[i].name = chain.branch.loader->schema()[features[i]].name;
    if (!branches.empty() && schema != branches[0].loader->schema())
      return nullptr;
    branches.push_back(
        {MakeSelectLoader(MakeSourceLoader(source, leaf), origins, schema),
         leaf, leaf + 1});
  }
  return MakeBranchLoader(std::move(branches));
}

absl::StatusOr<RecordTable::Leaves> MeasureWith(
    Compiler& compiler, const Chain& chain, LoaderPtr loader,
    const std::vector<size_t>& features, const Measure& measure) {
  const CompiledPipeline& pipeline = compiler.pipeline();
  if (loader == nullptr)
    loader =
        MakeSelectLoader(chain.branch.loader, features,
                         Subschema(chain.branch.loader->schema(), features));
  ISOFEED_ASSIGN_OR_RETURN(const std::vector<uint64_t> sizes,
                           LeafSizes(compiler, chain));
  std::vector<std::shared_ptr<std::vector<uint32_t>>> values;
  values.reserve(sizes.size());
  for (const uint64_t size : sizes)
    values.push_back(std::make_shared<std::vector<uint32_t>>(size));
  LogInfo(absl::StrCat("reading {", ToString(loader->schema()),
                       "} of every record, to plan with"));

  ISOFEED_RETURN_IF_ERROR(ForEachRows(
      chain,
      [&](absl::Span<const RowRef> rows, LoadContext& context) -> absl::Status {
        const StandardFloatMode mode;
        context.Start(0, 0, pipeline.leaf_ids, rows.size());
        const auto columns = context.arena().Array<Cell*>(features.size());
        for (Cell*& column : columns) column = context.NewColumn(rows.size());
        loader->Load(context, rows, columns);
        if (context.used_random())
          return Invalid(
              "what it plans with comes after random draws, and would change "
              "each epoch; move the random stage after this one, or pad to a "
              "fixed length");
        for (size_t row = 0; row < rows.size(); ++row) {
          const Piece& first = rows[row].pieces[0];
          absl::StatusOr<uint32_t> value = 1;
          if (context.failed(row)) {
            value = std::find_if(
                        context.errors().begin(), context.errors().end(),
                        [&](const auto& error) { return error.first == row; })
                        ->second;
          } else {
            value = measure(loader->schema(), columns, row, context.arena());
          }
          if (absl::IsDataLoss(value.status()) && context.failed(row) &&
              pipeline.bad_record_limit > 0)
            value = 1;
          if (!value.ok())
            return At(value.status(), "record ", first.record, " of \"",
                      pipeline.SourceOfLeaf(first.leaf).name, "\"");
          (*values[first.leaf - chain.branch.first_leaf])[first.record] =
              *value;
        }
        return absl::OkStatus();
      }));
  return RecordTable::Leaves(values.begin(), values.end());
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
    // No row starts with the counter that enumerate adds.
    sizes.push_back(compiler.pipeline().counter_leaves.contains(leaf)
                        ? 0
                        : records->size());
    if (sizes.back() > kMaxMeasuredRecords)
      return Invalid("it keeps a number for each record, but \"", name,
                     "\" has ", sizes.back(),
                     ", above the limit of 2^31; use several smaller sources");
  }
  return sizes;
}

absl::StatusOr<RecordTable::Leaves> MeasureRows(
    Compiler& compiler, Chain& chain, const std::vector<size_t>& features,
    const Measure& measure) {
  ISOFEED_RETURN_IF_ERROR(CheckKeyedByRecord(chain));
  ISOFEED_RETURN_IF_ERROR(chain.Settle());
  const bool untouched = std::all_of(
      features.begin(), features.end(),
      [&](size_t feature) { return chain.branch.loader->BorrowsAll(feature); });
  return MeasureWith(
      compiler, chain,
      untouched ? DirectLoader(compiler.pipeline(), chain, features) : nullptr,
      features, measure);
}

absl::StatusOr<RecordTable::Leaves> MeasureLengths(Compiler& compiler,
                                                   Chain& chain,
                                                   size_t feature) {
  ISOFEED_RETURN_IF_ERROR(CheckKeyedByRecord(chain));
  const Feature measured = chain.schema()[feature];
  if (measured.shape.empty())
    return Invalid("\"", ToString({measured}),
                   "\" has no length; name a feature that has");
  const size_t leaf_count = chain.branch.end_leaf - chain.branch.first_leaf;
  if (!measured.is_variable())
    return RecordTable::Leaves(
        leaf_count,
        RecordTable::Leaf(static_cast<uint32_t>(measured.shape[0])));

  RecordTable::Leaves leaves;
  for (uint32_t leaf = chain.branch.first_leaf;
       leaf < chain.branch.end_leaf && chain.order->traits().arity == 1;
       ++leaf) {
    const auto origin = chain.branch.loader->OriginOf(feature, leaf);
    if (!origin) break;
    auto& known = compiler.indexed_lengths()[{origin->source, origin->feature}];
    if (known == nullptr) {
      std::optional<std::vector<uint32_t>> lengths =
          origin->source->Lengths(origin->feature);
      if (!lengths) break;
      known =
          std::make_shared<const std::vector<uint32_t>>(*std::move(lengths));
    }
    leaves.emplace_back(known);
  }
  if (leaves.size() == leaf_count) return leaves;
  return MeasureWith(
      compiler, chain, DirectLoader(compiler.pipeline(), chain, {feature}),
      {feature},
      [](const Schema& schema, Columns cells, size_t row, Arena& /*arena*/) {
        return static_cast<uint32_t>(cells[0][row].size / UnitBytes(schema[0]));
      });
}

TablePtr AdoptTable(Compiler& compiler, const Chain& chain,
                    RecordTable::Leaves leaves) {
  return compiler.pipeline().tables.emplace_back(std::make_shared<RecordTable>(
      chain.branch.first_leaf, std::move(leaves)));
}

absl::StatusOr<TablePtr> LengthsOf(Compiler& compiler, Chain& chain,
                                   size_t feature) {
  ISOFEED_ASSIGN_OR_RETURN(RecordTable::Leaves leaves,
                           MeasureLengths(compiler, chain, feature));
  return AdoptTable(compiler, chain, std::move(leaves));
}

absl::Status CheckNoneLonger(Compiler& compiler, Chain& chain,
                             const RecordTable& lengths, uint64_t limit,
                             absl::string_view fix) {
  if (lengths.Max() <= limit) return absl::OkStatus();
  return ForEachRows(
      chain, [&](absl::Span<const RowRef> rows, LoadContext& /*context*/) {
        for (const RowRef& row : rows) {
          const Piece& first = row.pieces[0];
          if (lengths[first] > limit)
            return Invalid("record ", first.record, " of \"",
                           compiler.pipeline().SourceOfLeaf(first.leaf).name,
                           "\" has a length of ", lengths[first], ", above ",
                           limit, "; ", fix);
        }
        return absl::OkStatus();
      });
}

}  // namespace isofeed::internal
