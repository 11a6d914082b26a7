#include "src/replay/stage_changes.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "google/protobuf/util/message_differencer.h"
#include "src/base/status.h"
#include "src/compile/batch_phases.h"
#include "src/compile/stage_table.h"
#include "src/replay/identity.h"
#include "src/replay/mixture_past.h"

namespace isofeed::internal {

namespace {

bool SameMessage(const google::protobuf::Message& a,
                 const google::protobuf::Message& b) {
  return google::protobuf::util::MessageDifferencer::Equals(a, b);
}

// The first size and the phases of a pipeline's batches. Null phases stand for
// a pipeline that cannot have any.
struct BatchSizes {
  uint64_t first = 0;
  BatchPhases* phases = nullptr;
};

BatchSizes BatchSizesOf(proto::Pipeline& spec) {
  for (proto::Stage& stage : *spec.mutable_stages()) {
    if (stage.has_batch())
      return {stage.batch().size(), stage.mutable_batch()->mutable_phases()};
    if (stage.has_padded_batch())
      return {stage.padded_batch().size(),
              stage.mutable_padded_batch()->mutable_phases()};
  }
  return {};
}

// The part of a spec that the checkpoint's steps depend on.
proto::Pipeline PastOf(const proto::Pipeline& whole,
                       const proto::Checkpoint& saved) {
  proto::Pipeline spec = CutToPast(whole, saved.mixture_rows());
  spec.clear_history();
  const Position next = {saved.next().epoch(), saved.next().step()};
  for (BatchPhases* phases = BatchSizesOf(spec).phases;
       phases != nullptr && !phases->empty() &&
       Position{phases->rbegin()->epoch(), phases->rbegin()->start_step()} >=
           next;)
    phases->RemoveLast();
  return spec;
}

bool PlansOnLengths(const proto::Stage& stage) {
  return stage.has_filter() || stage.has_pack() || stage.has_unbatch() ||
         !stage.sample_from_datasets().weight_by_length().empty();
}

// A source's fingerprint covers its tables, but not the one length that all the
// records of a fixed shape have.
bool PlansOnFixedShapes(const CompiledPipeline& pipeline) {
  return std::ranges::any_of(pipeline.tables, [](const auto& table) {
    return std::ranges::any_of(table->leaves(), [](const auto& leaf) {
      return leaf.values == nullptr;
    });
  });
}

// Takes out of a spec the stages that change rows, and that an earlier spec
// lacks. If one changes a length or a verdict, the fingerprints will show it.
class AddedStageRemover {
 public:
  explicit AddedStageRemover(bool shapes_matter)
      : shapes_matter_(shapes_matter) {}

  bool removed_any() const { return removed_any_; }

  // `planned_on` says whether a stage after this list plans on its rows.
  void Remove(Stages& before, Stages& now, bool planned_on) {
    for (int i = 0; i < now.size();) {
      const bool feeds_plan =
          planned_on || std::any_of(now.begin() + i, now.end(), PlansOnLengths);
      if (RuleOf(now[i]).family == Family::kRow &&
          (i >= before.size() || !SameMessage(before[i], now[i])) &&
          (now[i].has_cast() || !feeds_plan || !shapes_matter_) &&
          CountOfKind(now, i, now[i]) > CountOfKind(before, i, now[i])) {
        now.DeleteSubrange(i, 1);
        removed_any_ = true;
        continue;
      }
      if (i >= before.size()) return;
      const std::vector<Stages*> earlier = MutableInputs(before[i]);
      const std::vector<Stages*> later = MutableInputs(now[i++]);
      for (size_t n = 0; n < std::min(earlier.size(), later.size()); ++n)
        Remove(*earlier[n], *later[n], feeds_plan);
    }
  }

 private:
  // A stage that was only edited must stay, so that the refusal names the edit.
  static int CountOfKind(const Stages& stages, int first,
                         const proto::Stage& like) {
    return static_cast<int>(std::count_if(
        stages.begin() + first, stages.end(), [&](const proto::Stage& stage) {
          return stage.kind_case() == like.kind_case();
        }));
  }

  bool shapes_matter_;
  bool removed_any_ = false;
};

// Nothing unless all the packs have one length.
std::optional<uint64_t> PackLengthOf(proto::Pipeline& spec) {
  std::set<uint64_t> lengths;
  WalkStages(*spec.mutable_stages(), [&](proto::Stage& stage) {
    if (stage.has_pack()) lengths.insert(stage.pack().length());
  });
  return lengths.size() == 1 ? std::optional(*lengths.begin()) : std::nullopt;
}

std::string FixFor(const proto::Checkpoint& saved, proto::Pipeline& before,
                   proto::Pipeline& now) {
  const BatchSizes then = BatchSizesOf(before);
  const BatchSizes sizes = BatchSizesOf(now);
  if (then.phases != nullptr && sizes.phases != nullptr &&
      (then.first != sizes.first ||
       !std::ranges::equal(*then.phases, *sizes.phases, SameMessage))) {
    const uint64_t epoch = saved.next().epoch();
    return absl::StrCat(
        "keep the batch sizes of the steps that were taken, and add phases { ",
        epoch > 0 ? absl::StrCat("epoch: ", epoch, " ") : "",
        "start_step: ", saved.next().step(), " size: ",
        sizes.phases->empty() ? sizes.first : sizes.phases->rbegin()->size(),
        " } to the batch stage");
  }
  if (saved.mixture_rows().empty()) return "use the pipeline that was saved";
  if (saved.mixture_rows(0) != kEndless)
    return absl::StrCat(
        "keep it as it was, except for a mixture's phases from row ",
        saved.mixture_rows(0), " on");
  return before.lanes() > 1 ? "use the pipeline that was saved, as with lanes "
                              "not even a mixture's later phases can change"
                            : "use the pipeline that was saved";
}

}  // namespace

absl::StatusOr<StageChanges> CompareStages(const proto::Checkpoint& saved,
                                           const proto::Identity& now,
                                           const CompiledPipeline& pipeline) {
  proto::Pipeline before = PastOf(saved.identity().pipeline(), saved);
  proto::Pipeline after = PastOf(now.pipeline(), saved);
  AddedStageRemover remover(PlansOnFixedShapes(pipeline));
  // Buckets go by the rows as all the other stages leave them.
  remover.Remove(*before.mutable_stages(), *after.mutable_stages(),
                 pipeline.order.buckets != nullptr);
  StageChanges changes = {.adds_stages = remover.removed_any(),
                          .earlier_pack_length = std::nullopt};
  const std::optional<uint64_t> length = PackLengthOf(before);
  if (length && PackLengthOf(after).value_or(*length) != *length) {
    changes.earlier_pack_length = length;
    WalkStages(*after.mutable_stages(), [&](proto::Stage& stage) {
      if (stage.has_pack()) stage.mutable_pack()->set_length(*length);
    });
  }
  const absl::Status same = CheckSameStages(before, after);
  if (same.ok()) return changes;
  return Refused(same.message(), "; ", FixFor(saved, before, after));
}

}  // namespace isofeed::internal
