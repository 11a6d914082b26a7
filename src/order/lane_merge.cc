#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "src/base/interrupt.h"
#include "src/order/lane_deal.h"
#include "src/order/lanes.h"
#include "src/order/walk.h"

namespace isofeed::internal {
namespace {

// Any constant would do, as this node is the root and so has its cursors to
// itself.
constexpr uint64_t kLaneCursorId = 0x73656E616C;

class LaneMergeNode final : public Node {
 public:
  LaneMergeNode(NodePtr source, uint32_t lanes, BatchSchedule schedule)
      : Node(std::move(source)), lanes_(lanes), schedule_(std::move(schedule)) {
    traits_.stable = false;
    if (input().endless()) {
      traits_.size = kEndless;
      known_ending_ = {.dealt_rows = kEndless};
    } else if (input().traits().size || input().traits().sized_by_lane) {
      Number();
      Workspace workspace;
      Ending ending = CountLanes(workspace, {});
      if (!workspace.error.ok()) return;
      traits_.size = ending.rest_starts.back();
      if (!schedule_.has_phases()) known_ending_ = std::move(ending);
    }
  }

  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    while (!positions.empty()) {
      const LaneDeal::Run run = RunAt(workspace, visit, positions[0]);
      if (!workspace.error.ok()) return FillAfterError(positions.size(), out);
      const uint64_t first = positions[0];
      size_t count = 0;
      for (; count < std::min<uint64_t>(positions.size(), run.count) &&
             positions[count] == first + count;
           ++count)
        positions[count] = run.first_index + count;
      Workspace& own = WorkspaceOfLane(workspace, visit, run.lane);
      input().Resolve(own, VisitOfLane(visit, run.lane), positions.first(count),
                      out);
      workspace.error.Update(own.error);
      positions.remove_prefix(count);
    }
  }

  bool ReachesRest(Workspace& workspace, const Visit& visit,
                   uint64_t count) const {
    return count > EndingFor(workspace, visit, count).dealt_rows;
  }

  void FindPassesBegun(Workspace& workspace, const Visit& visit, uint64_t count,
                       absl::Span<uint64_t> passes) const override {
    if (ReachesRest(workspace, visit, count))
      return RaisePasses(kEndless, passes);
    const uint64_t steps = schedule_.In(visit.epoch).StepOf(count);
    for (uint32_t lane = 0; lane < lanes_ && workspace.error.ok(); ++lane) {
      Workspace own;
      own.lane = lane;
      own.pipeline_seed = visit.seed;
      if (const uint64_t given = DealOf(visit).GivenBefore(lane, steps))
        input().FindPassesBegun(own, VisitOfLane(visit, lane), given, passes);
      workspace.error.Update(own.error);
    }
  }

  // The first entry holds the epoch's dealt rows. Each of the others holds one
  // lane's cursors, after a head whose first word is its number.
  void SaveCursors(Workspace& workspace, Cursors& out) const override {
    State& state = workspace.StateOf<State>(*this);
    if (state.ending)
      out.insert(out.end(), {kLaneCursorId, 3, state.visit.seed,
                             state.visit.epoch, state.ending->dealt_rows});
    for (auto& [lane, own] : state.workspaces) {
      const size_t start = out.size();
      out.insert(out.end(), {kLaneCursorId, 0, lane});
      out.resize(start + 2 + kCursorHeadWords);
      input().SaveCursors(own, out);
      out[start + 1] = out.size() - start - 2;
    }
  }

  void RestoreCursors(Workspace& workspace,
                      absl::Span<const uint64_t> cursors) const override {
    State& state = workspace.StateOf<State>(*this);
    for (auto words = FindCursor(cursors, kLaneCursorId); !words.empty();
         words = FindCursor(cursors, kLaneCursorId)) {
      if (words.size() == 3) {
        state.visit = {words[0], words[1]};
        state.ending = {.dealt_rows = words[2]};
      } else if (words.size() >= kCursorHeadWords) {
        state.saved_cursors[words[0]].assign(words.begin() + kCursorHeadWords,
                                             words.end());
      }
      cursors.remove_prefix(words.end() - cursors.begin());
    }
  }

 private:
  // Rows are dealt for as many whole steps as every lane can take part in. What
  // the lanes have left then follows, lane after lane.
  struct Ending {
    uint64_t dealt_rows = 0;
    // The position of each lane's rest, and then the epoch's size. Empty if
    // only `dealt_rows` is known.
    std::vector<uint64_t> rest_starts = {};
  };

  struct State {
    // Only the lanes that have been asked for, which is what keeps a replica's
    // cost to its own share.
    std::map<uint32_t, Workspace> workspaces;
    std::map<uint64_t, Cursors> saved_cursors;
    Visit visit;
    std::optional<Ending> ending;
  };

  EpochDeal DealOf(const Visit& visit) const {
    return {lanes_, schedule_.In(visit.epoch)};
  }

  Visit VisitOfLane(const Visit& visit, uint32_t lane) const {
    return {DeriveKey(visit.seed, lane, lanes_), visit.epoch, visit.pass};
  }

  Workspace& WorkspaceOfLane(Workspace& workspace, const Visit& visit,
                             uint32_t lane) const {
    State& state = workspace.StateOf<State>(*this);
    Workspace& own = state.workspaces[lane];
    own.lane = lane;
    own.pipeline_seed = visit.seed;
    if (const auto saved = state.saved_cursors.extract(lane))
      input().RestoreCursors(own, saved.mapped());
    return own;
  }

  Ending CountLanes(Workspace& workspace, const Visit& visit) const {
    std::vector<uint64_t> sizes;
    const EpochDeal deal = DealOf(visit);
    uint64_t steps = kEndless;
    for (uint32_t lane = 0; lane < lanes_; ++lane) {
      Workspace own;
      own.lane = lane;
      own.pipeline_seed = visit.seed;
      sizes.push_back(input().Count(own, VisitOfLane(visit, lane), kEndless));
      if (sizes.back() > kMaxRows / lanes_ + 1)
        own.error.Update(
            CheckRowCount(static_cast<__uint128_t>(sizes.back()) * lanes_));
      steps = std::min(steps, deal.StepsThatLast(lane, sizes.back()));
      workspace.error.Update(own.error);
      workspace.error.Update(CheckInterrupt());
      if (!workspace.error.ok()) return {0, {0}};
    }
    const uint64_t dealt_rows = schedule_.In(visit.epoch).FirstRowOf(steps);
    Ending ending = {dealt_rows, {dealt_rows}};
    for (uint32_t lane = 0; lane < lanes_; ++lane)
      ending.rest_starts.push_back(ending.rest_starts.back() + sizes[lane] -
                                   deal.GivenBefore(lane, steps));
    return ending;
  }

  // Its `rest_starts` are known unless `rows` are all dealt.
  const Ending& EndingFor(Workspace& workspace, const Visit& visit,
                          uint64_t rows) const {
    if (known_ending_) return *known_ending_;
    State& state = workspace.StateOf<State>(*this);
    if (!state.ending || state.visit != visit ||
        (rows > state.ending->dealt_rows &&
         state.ending->rest_starts.empty())) {
      state.ending = CountLanes(workspace, visit);
      state.visit = visit;
    }
    return *state.ending;
  }

  LaneDeal::Run RunAt(Workspace& workspace, const Visit& visit,
                      uint64_t position) const {
    const Ending& ending = EndingFor(workspace, visit, position + 1);
    if (position < ending.dealt_rows || !workspace.error.ok())
      return DealOf(visit).RunAt(position);
    const std::vector<uint64_t>& starts = ending.rest_starts;
    const uint32_t lane =
        std::upper_bound(starts.begin(), starts.end(), position) -
        starts.begin() - 1;
    const uint64_t steps = schedule_.In(visit.epoch).StepOf(ending.dealt_rows);
    return {lane,
            DealOf(visit).GivenBefore(lane, steps) + position - starts[lane],
            starts[lane + 1] - position};
  }

  uint64_t CountVarying(Workspace& workspace, const Visit& visit,
                        uint64_t limit) const override {
    if (limit == 0) return 0;
    const Ending& ending = EndingFor(workspace, visit, limit);
    return limit <= ending.dealt_rows
               ? limit
               : std::min(limit, ending.rest_starts.back());
  }

  uint32_t lanes_;
  BatchSchedule schedule_;
  // Set if it is the same on every visit.
  std::optional<Ending> known_ending_;
};

}  // namespace

NodePtr MakeLaneMerge(NodePtr input, uint32_t lanes, BatchSchedule schedule) {
  return std::make_unique<LaneMergeNode>(std::move(input), lanes,
                                         std::move(schedule));
}

bool ReachesRestOfLanes(const Node& root, Workspace& workspace,
                        const Visit& visit, uint64_t count) {
  const auto* merge = dynamic_cast<const LaneMergeNode*>(&root.ForVisit(visit));
  return merge != nullptr && merge->ReachesRest(workspace, visit, count);
}

}  // namespace isofeed::internal
