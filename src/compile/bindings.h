#ifndef ISOFEED_SRC_COMPILE_BINDINGS_H_
#define ISOFEED_SRC_COMPILE_BINDINGS_H_

#include <map>
#include <memory>
#include <string>

#include "isofeed/pipeline/row.h"
#include "src/load/record_source.h"
#include "src/transforms/map.h"

namespace isofeed::internal {

// The user's code, by the names that a spec gives it. Pointers tell whether two
// datasets that are combined mean the same thing by a name.
struct BoundCode {
  std::map<std::string, std::shared_ptr<const RecordSource>> sources;
  std::map<std::string, MapCode> maps;
  std::map<std::string, std::shared_ptr<const Predicate>> predicates;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_BINDINGS_H_
