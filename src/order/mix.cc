#include <algorithm>

#include "src/base/status.h"
#include "src/order/indexed.h"
#include "src/order/mix_timeline.h"
#include "src/order/router.h"

namespace isofeed::internal {

namespace {

class MixNode final : public Node {
 public:
  MixNode(std::vector<NodePtr> sources, MixRule rule)
      : Node(std::move(sources)), rule_(std::move(rule)) {
    traits_.stable = false;
    traits_.sized_by_lane = false;
    same_timeline_each_visit_ =
        rule_.phases.size() == 1 &&
        std::all_of(inputs().begin(), inputs().end(), [](const NodePtr& node) {
          return node->traits().size.has_value();
        });
  }

  absl::Status SettleSize() {
    ISOFEED_ASSIGN_OR_RETURN(traits_.size, EvidentSizeOfMix(inputs(), rule_));
    if (traits_.size || !same_timeline_each_visit_) return absl::OkStatus();
    Workspace workspace;
    traits_.size = CountVarying(workspace, {}, kEndless);
    return CheckRowCount(*traits_.size);
  }

  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    State& state = StateFor(workspace, visit);
    if (!workspace.error.ok()) return FillAfterError(positions.size(), out);
    const auto keys = state.router.Start(positions.size());
    for (size_t i = 0; i < positions.size(); ++i) {
      MixSegment::Draw draw;
      if (positions[i] - state.walked_start < state.walked.size() ||
          WalkIfWorthIt(state, positions.subspan(i))) {
        draw = state.walked[positions[i] - state.walked_start];
      } else {
        draw = state.timeline->Probe(state.key, positions[i], state.scratch);
      }
      // Thousands of inputs do not stay in the nearest cache.
      __builtin_prefetch(inputs()[draw.input].get());
      keys[i] = draw.input;
      positions[i] = draw.position;
    }
    const auto drawn = inputs().size() > positions.size()
                           ? state.router.Renumber(inputs().size())
                           : absl::Span<const uint32_t>();
    state.router.Finish(
        drawn.empty() ? inputs().size() : drawn.size(), positions, out,
        [&](uint32_t key, absl::Span<uint64_t> run, Rows& rows) {
          inputs()[drawn.empty() ? key : drawn[key]]->Resolve(workspace, visit,
                                                              run, rows);
        });
  }

  bool Invert(Workspace& workspace, const Visit& visit, Target target,
              uint64_t limit, std::vector<uint64_t>& out) const override {
    limit = Count(workspace, visit, limit);
    const std::vector<uint64_t> taken = Taken(workspace, visit, limit);
    for (size_t i = 0; i < inputs().size(); ++i) {
      std::vector<uint64_t> found;
      if (!inputs()[i]->Invert(workspace, visit, target, taken[i], found))
        return false;
      for (const uint64_t position : found) {
        // The draw after which the input's count first passes the position.
        uint64_t low = 0;
        for (uint64_t high = limit; high - low > 1;) {
          const uint64_t middle = low + (high - low) / 2;
          (Taken(workspace, visit, middle)[i] > position ? high : low) = middle;
        }
        out.push_back(low);
      }
    }
    return true;
  }

  std::vector<uint64_t> InputReach(Workspace& workspace, const Visit& visit,
                                   uint64_t count) const override {
    std::vector<uint64_t> reach(inputs().size(), kEndless);
    if (count == kEndless) return reach;
    const std::vector<uint64_t> taken =
        Taken(workspace, visit, Count(workspace, visit, count));
    // An input's size shapes a whole window, so a finite one counts as read.
    for (size_t i = 0; i < reach.size(); ++i) {
      if (inputs()[i]->endless())
        reach[i] = count == 0 ? 0 : taken[i] + rule_.window;
    }
    return reach;
  }

  bool is_mixture() const override { return true; }

  bool KeepsToPhases(Workspace& workspace, const Visit& visit,
                     uint64_t count) const override {
    return count == 0 || (Count(workspace, visit, count) == count &&
                          rule_.phases[StateFor(workspace, visit)
                                           .timeline->Locate(count - 1)
                                           .phase]
                                  .start < count);
  }

  bool Draws(size_t input, uint64_t count) const override {
    return rule_.Draws(input, count);
  }

 private:
  struct State {
    Visit visit;
    uint64_t key = 0;
    std::optional<MixTimeline> timeline;
    // The draws that were walked last.
    uint64_t walked_start = 0;
    std::vector<MixSegment::Draw> walked;
    uint64_t last_probe = kEndless - 1;
    MixSegment::Scratch scratch;
    Router router;
  };

  std::vector<uint64_t> LeastInputReach(Workspace& workspace,
                                        const Visit& visit,
                                        uint64_t count) const override {
    const bool keeps_to_phases = KeepsToPhases(workspace, visit, count);
    std::vector<uint64_t> reach =
        Taken(workspace, visit, Count(workspace, visit, count));
    // A finite input would cut the window short if it ended there.
    for (size_t i = 0; i < reach.size(); ++i) {
      if (!inputs()[i]->endless() && (!keeps_to_phases || Draws(i, count)))
        reach[i] += rule_.window + 1;
    }
    return reach;
  }

  State& StateFor(Workspace& workspace, const Visit& visit) const {
    State& state = workspace.StateOf<State>(*this);
    if (state.timeline && state.visit == visit) return state;
    state.visit = visit;
    state.key = visit.Key(rule_.stage_id);
    state.scratch.resume_at = kEndless;
    state.walked.clear();
    if (!state.timeline || !same_timeline_each_visit_) {
      std::vector<uint64_t> sizes;
      for (const NodePtr& node : inputs())
        sizes.push_back(node->Count(workspace, visit, kEndless));
      state.timeline.emplace(rule_, state.key, std::move(sizes));
    }
    return state;
  }

  // A probe costs a quarter of a window's shuffle and one path of the tree. A
  // walk costs all of the tree, and pays if enough of the window will be read.
  bool WalkIfWorthIt(State& state, absl::Span<const uint64_t> positions) const {
    const MixExtent segment = state.timeline->Locate(positions[0]);
    uint64_t begin = positions[0] - segment.start;
    const uint64_t window_begin = begin / rule_.window * rule_.window;
    uint64_t end = std::min(window_begin + rule_.window, segment.size);
    const size_t break_even =
        3 + std::min({segment.live, segment.full_size, rule_.window}) / 16;
    const bool dense =
        positions.size() > break_even &&
        positions[break_even] - (segment.start + window_begin) <
            std::min(rule_.window, end - window_begin + break_even);
    const bool in_sequence =
        positions[0] == std::exchange(state.last_probe, positions[0]) + 1 &&
        positions.size() == 1;
    if (!dense && !in_sequence) return false;

    // Consecutive rows, as a replica's are, need only their own part of it.
    const size_t most = std::min(positions.size(), end - begin);
    size_t run = 1;
    while (run < most && positions[run] == positions[0] + run) ++run;
    if (run > break_even) {
      end = begin + run;
    } else {
      begin = window_begin;
    }
    state.timeline->Find(positions[0])
        .Walk(state.key, begin, end, state.scratch, state.walked);
    state.walked_start = segment.start + begin;
    return true;
  }

  uint64_t CountVarying(Workspace& workspace, const Visit& visit,
                        uint64_t limit) const override {
    if (limit == 0) return 0;
    const MixExtent segment =
        StateFor(workspace, visit).timeline->Locate(limit - 1);
    return std::min(limit, SaturatingAdd(segment.start, segment.size));
  }

  // Each input's share of the first `count` rows, which must exist.
  std::vector<uint64_t> Taken(Workspace& workspace, const Visit& visit,
                              uint64_t count) const {
    if (count == 0) return std::vector<uint64_t>(inputs().size());
    State& state = StateFor(workspace, visit);
    const MixSegment& segment = state.timeline->Find(count - 1);
    std::vector<uint64_t> taken = segment.taken;
    for (const MixTree::Share& share :
         segment.SharesAfter(state.key, count - segment.extent.start))
      taken[share.leaf] += share.count;
    return taken;
  }

  MixRule rule_;
  bool same_timeline_each_visit_;
};

}  // namespace

absl::StatusOr<NodePtr> MakeMix(std::vector<NodePtr> inputs,
                                const MixRule& rule) {
  auto node = std::make_unique<MixNode>(std::move(inputs), rule);
  ISOFEED_RETURN_IF_ERROR(node->SettleSize());
  return node;
}

}  // namespace isofeed::internal
