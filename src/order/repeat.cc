#include <algorithm>

#include "src/base/interrupt.h"
#include "src/base/status.h"
#include "src/order/indexed.h"
#include "src/order/router.h"

namespace isofeed::internal {

namespace {

// Pass i inside outer pass p is numbered p * count + i. An endless repeat uses
// this prime as its count, which keeps nested numbers apart even as they wrap.
constexpr uint64_t kEndlessPassStride = 1'000'000'000'039;

Visit InnerVisit(Visit visit, uint64_t count, uint64_t index) {
  visit.pass =
      visit.pass * (count == kEndless ? kEndlessPassStride : count) + index;
  return visit;
}

// Repeats an input that is equally long on every visit.
class RepeatNode final : public Node {
 public:
  RepeatNode(NodePtr source, uint64_t count)
      : Node(std::move(source)), count_(count) {
    if (input().traits().size) {
      traits_.size = SaturatingMultiply(count, *input().traits().size);
    } else if (count == kEndless) {
      traits_.size = kEndless;
    }
    traits_.stable = false;
  }

  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    const uint64_t period = input().Count(workspace, visit, kEndless);
    if (period == 0) {
      workspace.error.Update(
          Refused("repeat: lane ", workspace.lane,
                  " has no rows to repeat; use fewer lanes"));
      return FillAfterError(positions.size(), out);
    }
    const auto resolve = [&](uint64_t index, absl::Span<uint64_t> run,
                             Rows& rows) {
      for (uint64_t& position : run) position -= index * period;
      input().Resolve(workspace, InnerVisit(visit, count_, index), run, rows);
    };
    if (count_ <= UINT32_MAX &&
        !std::is_sorted(positions.begin(), positions.end())) {
      Router& router = workspace.StateOf<Router>(*this);
      const auto keys = router.Start(positions.size());
      for (size_t i = 0; i < keys.size(); ++i) keys[i] = positions[i] / period;
      return router.Finish(count_, positions, out, resolve);
    }
    while (!positions.empty()) {
      const uint64_t index = positions[0] / period;
      const uint64_t start = index * period;
      size_t run = 1;
      while (run < positions.size() && positions[run] >= start &&
             positions[run] - start < period)
        ++run;
      resolve(index, positions.first(run), out);
      positions.remove_prefix(run);
    }
  }

  bool Invert(Workspace& workspace, const Visit& visit, Target target,
              uint64_t limit, std::vector<uint64_t>& out) const override {
    limit = Count(workspace, visit, limit);
    const uint64_t period = input().Count(workspace, visit, kEndless);
    for (uint64_t index = 0, start = 0; start < limit;
         ++index, start = SaturatingAdd(start, period)) {
      const size_t first = out.size();
      if (!input().Invert(workspace, InnerVisit(visit, count_, index), target,
                          limit - start, out))
        return false;
      for (size_t i = first; i < out.size(); ++i) out[i] += start;
    }
    return true;
  }

  std::vector<uint64_t> InputReach(Workspace& workspace, const Visit& visit,
                                   uint64_t count) const override {
    return {count <= input().Count(workspace, visit, kEndless) ? count
                                                               : kEndless};
  }

  void FindPassesBegun(Workspace& workspace, const Visit& visit, uint64_t count,
                       absl::Span<uint64_t> passes) const override {
    const uint64_t period = input().Count(workspace, visit, kEndless);
    const uint64_t begun =
        count == kEndless || period == kEndless || period == 0
            ? kEndless
            : DivideRoundingUp(count, period);
    RaisePasses(begun < count_ ? begun : kEndless, passes);
  }

 private:
  uint64_t CountVarying(Workspace& workspace, const Visit& visit,
                        uint64_t limit) const override {
    return std::min(
        limit,
        SaturatingMultiply(count_, input().Count(workspace, visit, kEndless)));
  }

  uint64_t count_;
};

// Repeats an input whose passes differ in size, and so must be counted in turn.
class VaryingRepeatNode final : public Node {
 public:
  VaryingRepeatNode(NodePtr source, uint64_t count, uint64_t stage_id)
      : Node(std::move(source)), count_(count), stage_id_(stage_id) {
    if (count == kEndless) traits_.size = kEndless;
    traits_.stable = false;
    traits_.scanned = true;
    traits_.sized_by_lane = false;
  }

  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    Place& anchor = workspace.StateOf<Place>(*this);
    Place place = anchor = Find(workspace, visit, anchor, positions[0]);
    while (!positions.empty()) {
      place = Find(workspace, visit, place, positions[0]);
      if (!workspace.error.ok()) return FillAfterError(positions.size(), out);
      const Visit inner = InnerVisit(visit, count_, place.index);
      const uint64_t end =
          place.start +
          input().Count(workspace, inner, positions.back() - place.start + 1);
      size_t run = 0;
      for (; run < positions.size() && positions[run] < end; ++run)
        positions[run] -= place.start;
      input().Resolve(workspace, inner, positions.first(run), out);
      positions.remove_prefix(run);
    }
  }

  void FindPassesBegun(Workspace& workspace, const Visit& visit, uint64_t count,
                       absl::Span<uint64_t> passes) const override {
    const uint64_t begun =
        count == kEndless
            ? kEndless
            : Find(workspace, visit, workspace.StateOf<Place>(*this), count - 1)
                      .index +
                  1;
    RaisePasses(begun < count_ ? begun : kEndless, passes);
  }

  void SaveCursors(Workspace& workspace, Cursors& out) const override {
    const Place& anchor = workspace.StateOf<Place>(*this);
    out.insert(out.end(), {stage_id_, 5, anchor.visit.seed, anchor.visit.epoch,
                           anchor.visit.pass, anchor.index, anchor.start});
    Node::SaveCursors(workspace, out);
  }

  void RestoreCursors(Workspace& workspace,
                      absl::Span<const uint64_t> cursors) const override {
    if (const auto words = FindCursor(cursors, stage_id_); words.size() == 5) {
      workspace.StateOf<Place>(*this) = {
          {words[0], words[1], words[2]}, words[3], words[4]};
    }
    Node::RestoreCursors(workspace, cursors);
  }

 private:
  // Pass `index` starts at position `start`.
  struct Place {
    Visit visit;
    uint64_t index = 0;
    uint64_t start = 0;
  };

  uint64_t CountVarying(Workspace& workspace, const Visit& visit,
                        uint64_t limit) const override {
    if (limit == 0) return 0;
    const Place place =
        Find(workspace, visit, workspace.StateOf<Place>(*this), limit - 1);
    return place.index < count_ ? limit : place.start;
  }

  // The pass that holds `position`, or the end.
  Place Find(Workspace& workspace, const Visit& visit, Place place,
             uint64_t position) const {
    if (place.visit != visit || place.start > position)
      place = {.visit = visit};
    for (; place.index < count_ && workspace.error.ok(); ++place.index) {
      const uint64_t wanted = position - place.start + 1;
      const uint64_t size = input().Count(
          workspace, InnerVisit(visit, count_, place.index), wanted);
      if (size == wanted) break;
      if (size == 0 && count_ == kEndless) {
        workspace.error.Update(Refused(
            "repeat: pass ", place.index,
            " of an endless repeat has no rows; give the repeat a count, or "
            "make the stages before it give a row in every pass"));
      }
      place.start += size;
      if (place.index % 1024 == 1023) workspace.error.Update(CheckInterrupt());
    }
    return place;
  }

  uint64_t count_;
  uint64_t stage_id_;
};

}  // namespace

absl::StatusOr<NodePtr> MakeRepeat(NodePtr input, uint64_t count,
                                   uint64_t stage_id) {
  const std::optional<uint64_t> size = input->traits().size;
  if (count != kEndless && !input->endless())
    ISOFEED_RETURN_IF_ERROR(
        CheckRowCount(static_cast<__uint128_t>(count) * size.value_or(1)));
  if (!size && !input->traits().sized_by_lane)
    return std::make_unique<VaryingRepeatNode>(std::move(input), count,
                                               stage_id);
  return std::make_unique<RepeatNode>(std::move(input), count);
}

}  // namespace isofeed::internal
