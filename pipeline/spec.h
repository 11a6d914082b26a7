#ifndef ISOFEED_PIPELINE_SPEC_H_
#define ISOFEED_PIPELINE_SPEC_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/dataset.h"
#include "isofeed/pipeline/sources.h"

namespace isofeed {

// A spec is a pipeline in the text form of proto/pipeline.proto. It cannot hold
// code or arrays, so it refers to them by name, and Bindings supplies them.
struct Bindings {
  std::map<std::string, std::shared_ptr<const Source>> sources = {};
  std::map<std::string, MapFunction> maps = {};
  std::map<std::string, Predicate> predicates = {};
  // Sources that are arrays in memory, as for FromArrays.
  std::map<std::string, std::vector<Array>> arrays = {};
  // Maps that take many rows in one call, as for Dataset::MapMany.
  std::map<std::string, MapManyFunction> many_maps = {};
};

// Reads a spec file. Its relative paths start at its own folder.
absl::StatusOr<Dataset> LoadSpec(const std::string& path,
                                 const Bindings& bindings = {});

// Reads a spec from text. Its relative paths start at the current folder.
absl::StatusOr<Dataset> ParseSpec(const std::string& text,
                                  const Bindings& bindings = {});

// The library's version, such as "1.2.3".
std::string Version();

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_SPEC_H_
