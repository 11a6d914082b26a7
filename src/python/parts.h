#ifndef ISOFEED_SRC_PYTHON_PARTS_H_
#define ISOFEED_SRC_PYTHON_PARTS_H_

// The parts of the module isofeed._core. python/isofeed/_core.pyi has the
// types.

#include <string>

#include "isofeed/pipeline/schema.h"
#include "src/python/interpreter.h"

namespace isofeed::python {

void DefineBindings(nb::module_& module);
void DefineBatch(nb::module_& module);
void DefineOptions(nb::module_& module);
void DefineIterator(nb::module_& module);
void DefineReplay(nb::module_& module);

// Paths cross as bytes, because they need not be UTF-8.
inline std::string Text(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

// Python sees a schema as a list of (name, dtype, shape).
nb::list SchemaToPython(const Schema& schema);
Schema SchemaFromPython(nb::handle features);

}  // namespace isofeed::python

#endif  // ISOFEED_SRC_PYTHON_PARTS_H_
