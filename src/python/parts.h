#ifndef ISOFEED_SRC_PYTHON_PARTS_H_
#define ISOFEED_SRC_PYTHON_PARTS_H_

// The parts of the module isofeed._core. python/isofeed/_core.pyi has the
// types.

#include <string>
#include <type_traits>
#include <vector>

#include "isofeed/pipeline/schema.h"
#include "isofeed/rng/rng.h"
#include "src/python/interpreter.h"

namespace isofeed::python {

void DefineBindings(nb::module_& module);
void DefineBatch(nb::module_& module);
void DefineOptions(nb::module_& module);
void DefineIterator(nb::module_& module);
void DefineReplay(nb::module_& module);
void DefineForensics(nb::module_& module);

// An Rng as bytes, on its way to a worker process.
inline nb::bytes StateOfRng(const Rng& rng) {
  static_assert(std::is_trivially_copyable_v<Rng>);
  return nb::bytes(&rng, sizeof(rng));
}

// Paths cross as bytes, because they need not be UTF-8.
inline std::string Text(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

inline nb::list NamesOf(const std::vector<std::string>& paths) {
  nb::list names;
  for (const std::string& path : paths)
    names.append(nb::bytes(path.data(), path.size()));
  return names;
}

// Python sees a schema as a list of (name, dtype, shape).
nb::list SchemaToPython(const Schema& schema);
Schema SchemaFromPython(nb::handle features);

}  // namespace isofeed::python

#endif  // ISOFEED_SRC_PYTHON_PARTS_H_
