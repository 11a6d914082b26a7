#include "src/order/mix_rule.h"

#include <algorithm>

#include "src/base/status.h"

namespace isofeed::internal {

bool MixRule::Draws(size_t input, uint64_t count) const {
  return std::ranges::any_of(phases, [&](const MixPhase& phase) {
    return (phase.start == 0 || phase.start < count) &&
           phase.weights[input] > 0;
  });
}

absl::StatusOr<std::optional<uint64_t>> EvidentSizeOfMix(
    const std::vector<NodePtr>& inputs, const MixRule& rule) {
  __uint128_t total = 0;
  bool drains_all = !rule.stop_on_empty;
  bool ends_on_endless = false;
  bool ends_on_finite = false;
  bool draws_finite = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!rule.Draws(i, kEndless)) continue;
    const Node& node = *inputs[i];
    const bool in_last_phase = rule.phases.back().weights[i] > 0;
    (node.endless() ? ends_on_endless : ends_on_finite) |= in_last_phase;
    draws_finite |= !node.endless();
    drains_all &= in_last_phase && node.traits().size.has_value();
    if (!node.endless()) total += node.traits().size.value_or(0);
  }
  if (rule.stop_on_empty ? !draws_finite : ends_on_endless) return kEndless;
  if (rule.stop_on_empty && !ends_on_finite) {
    return Invalid(
        "with stop_on_empty_dataset, whether these phases ever end would "
        "depend on the seed; repeat the finite inputs, or leave that option "
        "out");
  }
  if (drains_all || rule.phases.size() > 1)
    ISOFEED_RETURN_IF_ERROR(CheckRowCount(total));
  if (!drains_all) return std::nullopt;
  return static_cast<uint64_t>(total);
}

}  // namespace isofeed::internal
