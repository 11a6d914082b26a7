#include "isofeed/pipeline/sources.h"

#include <utility>

#include "src/base/status.h"
#include "src/compile/description.h"
#include "src/load/memory_sources.h"

namespace isofeed {

namespace {

Dataset BindSource(const std::string& name,
                   const absl::StatusOr<internal::RecordSourcePtr>& source) {
  proto::Stage stage;
  stage.mutable_custom_source()->set_name(name);
  internal::BoundCode code;
  if (source.ok()) code.sources[name] = *source;
  const absl::Status status =
      name.empty() ? internal::Invalid("it has no name; give one")
                   : source.status();
  return internal::DatasetAccess::Start(
      std::move(stage), {}, code,
      internal::At(status, "source \"", name, "\""));
}

}  // namespace

Dataset Range(uint64_t count, const RangeOptions& options) {
  proto::Stage stage;
  stage.mutable_range()->set_name(options.name);
  stage.mutable_range()->set_count(count);
  stage.mutable_range()->set_start(options.start);
  return internal::DatasetAccess::Start(std::move(stage));
}

Dataset FromArrays(const std::string& name, std::vector<Array> arrays) {
  return BindSource(name, internal::MakeArraySource(std::move(arrays)));
}

Dataset FromSource(const std::string& name,
                   std::shared_ptr<const Source> source) {
  return BindSource(name, internal::MakeUserSource(std::move(source)));
}

}  // namespace isofeed
