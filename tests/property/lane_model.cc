#include "tests/property/lane_model.h"

#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

namespace isofeed::model {

uint64_t ShareOf(uint64_t count, uint64_t lanes, Visit visit) {
  return count / lanes + (visit.lane < count % lanes ? 1 : 0);
}

Model LaneRun(Model input, uint64_t lanes) {
  return [=, input = std::move(input)](Visit visit) {
    const List all = input(
        {*visit.pipeline_seed, visit.epoch, visit.pass, 0, {}, visit.round});
    auto first = all.rows.begin();
    for (Visit earlier = {}; earlier.lane < visit.lane; ++earlier.lane)
      first += ShareOf(all.rows.size(), lanes, earlier);
    return List{{first, first + ShareOf(all.rows.size(), lanes, visit)}};
  };
}

Model ShuffleIntoLanes(const Model& input, const ShuffleOptions& options,
                       uint64_t lanes) {
  const Model runs = LaneRun(
      Shuffle(input, {options.fixed, options.name, options.block, 1}), lanes);
  return options.block == 0 ? runs
                            : Shuffle(runs, {options.fixed, options.name,
                                             1'000'000, options.window});
}

Model MergeLanes(Model input, uint64_t lanes, uint64_t first_size,
                 const std::vector<BatchPhase>& phases) {
  return [=, input = std::move(input)](Visit visit) {
    std::vector<std::deque<Element>> left;
    List out;
    for (uint64_t lane = 0; lane < lanes; ++lane) {
      const List own = input({DeriveKey(visit.seed, lane, lanes), visit.epoch,
                              visit.pass, lane, visit.seed});
      left.emplace_back(own.rows.begin(), own.rows.end());
      if (lane > 0 && own.endless != out.endless) throw TooLong();
      out.endless = own.endless;
    }
    const auto give = [&](uint64_t lane, uint64_t count) {
      for (; count > 0; --count, left[lane].pop_front())
        out.rows.push_back(left[lane].front());
    };
    for (uint64_t step = 0;; ++step) {
      const uint64_t batch_size =
          BatchSizeAt({visit.epoch, step}, first_size, phases);
      const auto due = [&](uint64_t lane) {
        return ((lane + 1) * batch_size + step % lanes) / lanes -
               (lane * batch_size + step % lanes) / lanes;
      };
      bool all_can = true;
      for (uint64_t lane = 0; lane < lanes; ++lane)
        all_can = all_can && due(lane) <= left[lane].size();
      if (!all_can) break;
      for (uint64_t lane = 0; lane < lanes; ++lane) give(lane, due(lane));
    }
    for (uint64_t lane = 0; lane < lanes && !out.endless; ++lane)
      give(lane, left[lane].size());
    return out;
  };
}

}  // namespace isofeed::model
