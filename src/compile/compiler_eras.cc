// The methods of Compiler that build the order as it was earlier in a job.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "src/base/status.h"
#include "src/compile/compiler.h"
#include "src/compile/lanes.h"
#include "src/order/indexed.h"
#include "src/order/scanned.h"

namespace isofeed::internal {

TablePtr Compiler::TableOfDonor() {
  if (options_.donor == nullptr) return nullptr;
  auto& tables = pipeline_->tables;
  return tables.emplace_back(options_.donor->tables.at(tables.size()));
}

std::optional<uint64_t> Compiler::EarlierRecordsOfNextUse(
    const std::string& source) {
  if (!options_.epoch) return std::nullopt;
  const uint64_t use = NextRank("use of " + source);
  std::optional<uint64_t> records;
  for (const auto& growth : pipeline_->spec.history().growth()) {
    if (growth.use() != use || growth.source() != source) continue;
    if (growth.until_epoch() == *options_.epoch)
      growth_passes_.insert(growth.until_pass());
    if (std::pair(*options_.epoch, pass_.value_or(0)) <
        std::pair(growth.until_epoch(), growth.until_pass()))
      records = std::min(records.value_or(kEndless), growth.records());
  }
  return records;
}

absl::StatusOr<Chain> Compiler::CompileEachEraOfPasses(const Stages& stages,
                                                       int repeat) {
  const size_t ranks = raised_ranks_.size();
  const size_t leaves = pipeline_->leaf_sources.size();
  const size_t tables = pipeline_->tables.size();
  // Each era starts from the same counts, and so gets the same leaves and keys.
  const auto compile_pass = [&](uint64_t pass) -> absl::StatusOr<Chain> {
    for (; raised_ranks_.size() > ranks; raised_ranks_.pop_back())
      --*raised_ranks_.back();
    pipeline_->leaf_sources.resize(leaves);
    pipeline_->leaf_ids.resize(leaves);
    pipeline_->token_counts.resize(leaves);
    pipeline_->tables.resize(tables);
    pass_ = pass;
    Chain chain;
    ISOFEED_RETURN_IF_ERROR(CompileSpan(stages, 0, repeat, chain));
    ISOFEED_RETURN_IF_ERROR(EnterLanes(*this, chain));
    pass_.reset();
    return chain;
  };

  // Compiling the last era finds where the others start.
  growth_passes_ = {0};
  ISOFEED_ASSIGN_OR_RETURN(Chain latest, compile_pass(kEndless));
  const std::vector<uint64_t> starts(growth_passes_.rbegin(),
                                     growth_passes_.rend());
  std::vector<Era> eras;
  eras.push_back({starts[0], std::move(latest.order)});
  for (size_t i = 1; i < starts.size(); ++i) {
    ISOFEED_ASSIGN_OR_RETURN(Chain earlier, compile_pass(starts[i]));
    eras.push_back({starts[i], std::move(earlier.order)});
  }
  latest.order = MakeEraSwitch(std::move(eras), &Visit::pass);
  return latest;
}

}  // namespace isofeed::internal
