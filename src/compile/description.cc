#include "src/compile/description.h"

#include <algorithm>
#include <utility>

#include "src/base/status.h"

namespace isofeed::internal {

namespace {

template <typename Code>
absl::Status MergeCode(const char* what, const Code& from, Code& into) {
  for (const auto& [name, code] : from) {
    if (into.emplace(name, code).first->second != code) {
      return Invalid("two different ", what, " are named \"", name,
                     "\"; rename one");
    }
  }
  return absl::OkStatus();
}

void Absorb(const BoundCode& code, const absl::Status& status,
            Description& description) {
  description.status.Update(status);
  description.status.Update(
      MergeCode("sources", code.sources, description.code.sources));
  description.status.Update(
      MergeCode("maps", code.maps, description.code.maps));
  description.status.Update(
      MergeCode("predicates", code.predicates, description.code.predicates));
}

absl::Status CheckSameSettings(const proto::Pipeline& a,
                               const proto::Pipeline& b) {
  if (a.seed() != b.seed())
    return Invalid("the inputs have the seeds ", a.seed(), " and ", b.seed(),
                   "; a pipeline has one, so set it on the whole");
  if (std::max(a.lanes(), 1U) != std::max(b.lanes(), 1U))
    return Invalid("the inputs have ", std::max(a.lanes(), 1U), " and ",
                   std::max(b.lanes(), 1U),
                   " lanes; set them on the whole pipeline");
  if (std::max(a.order_version(), 1U) != std::max(b.order_version(), 1U))
    return Invalid("the inputs have the order versions ", a.order_version(),
                   " and ", b.order_version(), "; give all the same");
  return absl::OkStatus();
}

}  // namespace

Dataset DatasetAccess::FromSpec(proto::Pipeline spec, BoundCode code,
                                std::string origin,
                                const absl::Status& status) {
  auto description = std::make_shared<Description>();
  description->spec = std::move(spec);
  description->code = std::move(code);
  description->origin = std::move(origin);
  description->status = status;
  return Dataset(std::move(description));
}

Dataset DatasetAccess::Start(proto::Stage stage,
                             const std::vector<Dataset>& inputs,
                             const BoundCode& code,
                             const absl::Status& status) {
  auto description = std::make_shared<Description>();
  *description->spec.add_stages() = std::move(stage);
  for (const Dataset& input : inputs) {
    const Description& other = Of(input);
    Absorb(other.code, other.status, *description);
    description->status.Update(
        CheckSameSettings(Of(inputs[0]).spec, other.spec));
    if (other.spec.has_history())
      description->status.Update(
          Invalid("an input has a history; set it on the whole pipeline"));
    description->spec.set_seed(other.spec.seed());
    description->spec.set_lanes(other.spec.lanes());
    description->spec.set_order_version(other.spec.order_version());
  }
  Absorb(code, status, *description);
  return Dataset(std::move(description));
}

Dataset DatasetAccess::Append(const Dataset& dataset, proto::Stage stage,
                              const BoundCode& code,
                              const absl::Status& status) {
  auto description = std::make_shared<Description>();
  description->spec = Of(dataset).spec;
  description->origin = Of(dataset).origin;
  *description->spec.add_stages() = std::move(stage);
  Absorb(Of(dataset).code, Of(dataset).status, *description);
  Absorb(code, status, *description);
  return Dataset(std::move(description));
}

}  // namespace isofeed::internal
