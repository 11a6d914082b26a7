// Python's arrays and functions, as the code that a spec names. Rows cross as
// lists of bytes, and python/isofeed/_calls.py gives them their types.

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "isofeed/pipeline/sources.h"
#include "isofeed/pipeline/spec.h"
#include "src/base/identified.h"
#include "src/base/shared_arrays.h"
#include "src/base/status.h"
#include "src/base/task_hints.h"
#include "src/python/cells.h"
#include "src/python/parts.h"

namespace isofeed::python {

namespace {

using Lengths = std::map<size_t, std::vector<uint64_t>>;

// Stands for one source or function in all the datasets that hold it, which so
// share their passes. It refers to no Python object, so the library can drop it
// on any thread, and it can be in no cycle.
struct CodeIdentity {
  std::shared_ptr<const void> token = std::make_shared<const char>();
};

class PythonSource final : public Source, public internal::IdentifiedSource {
 public:
  PythonSource(Schema schema, uint64_t size, std::string version,
               Lengths lengths, SharedObject read, bool reads_many,
               const CodeIdentity& code)
      : IdentifiedSource{code.token},
        schema_(std::move(schema)),
        size_(size),
        version_(std::move(version)),
        lengths_(std::move(lengths)),
        read_(std::move(read)),
        reads_many_(reads_many) {}

  Schema schema() const override { return schema_; }
  uint64_t size() const override { return size_; }
  std::string version() const override { return version_; }

  absl::Status Read(absl::Span<const uint64_t> records,
                    absl::Span<RowWriter> rows) const override {
    if (reads_many_) internal::AskForManyRows();
    absl::Status status;
    ISOFEED_RETURN_IF_ERROR(CallPython([&] {
      nb::list numbers;
      for (const uint64_t record : records) numbers.append(record);
      size_t row = 0;
      for (const nb::handle cells : nb::handle(read_.get())(numbers)) {
        WriteRow(cells, rows.at(row++));
        if (status = CheckNotExiting(); !status.ok()) break;
      }
    }));
    return status;
  }

  std::optional<uint64_t> Length(size_t feature,
                                 uint64_t record) const override {
    const auto found = lengths_.find(feature);
    if (found == lengths_.end()) return std::nullopt;
    return found->second.at(record);
  }

 private:
  Schema schema_;
  uint64_t size_;
  std::string version_;
  Lengths lengths_;
  SharedObject read_;
  bool reads_many_;
};

// A map or a predicate. `prepare` takes the schemas of a stage, and returns the
// function for its rows, so that no schema is converted for each row. Several
// stages may use one name. Use it only with the GIL, which guards it.
class RowFunctions {
 public:
  explicit RowFunctions(nb::object prepare)
      : prepare_(Share(std::move(prepare))) {}

  nb::handle For(const Schema& inputs, const Schema& outputs) {
    for (const Prepared& known : prepared_) {
      if (known.inputs == inputs && known.outputs == outputs)
        return known.function.get();
    }
    const SharedObject function = Share(nb::handle(prepare_.get())(
        SchemaToPython(inputs), SchemaToPython(outputs)));
    prepared_.push_back({inputs, outputs, function});
    return function.get();
  }

 private:
  struct Prepared {
    Schema inputs;
    Schema outputs;
    SharedObject function;
  };

  SharedObject prepare_;
  std::vector<Prepared> prepared_;
};

struct PythonArrays {
  PythonArrays(const std::string& name, nb::handle features,
               const nb::list& values) {
    const Schema schema = SchemaFromPython(features);
    shared->name = name;
    for (size_t i = 0; i < schema.size(); ++i) {
      const auto bytes = nb::cast<Bytes>(values[i], /*convert=*/false);
      shared->arrays.push_back(
          {schema[i], bytes.data(), bytes.size(), Share(values[i])});
    }
  }

  std::shared_ptr<internal::SharedArrays> shared =
      std::make_shared<internal::SharedArrays>();
};

void AddArrays(Bindings& bindings, const std::string& name,
               const PythonArrays& arrays) {
  bindings.sources[name] = arrays.shared;
}

void AddSource(Bindings& bindings, const std::string& name, nb::handle features,
               uint64_t size, std::string version, Lengths lengths,
               nb::object read, bool reads_many, const CodeIdentity& code) {
  bindings.sources[name] = std::make_shared<PythonSource>(
      SchemaFromPython(features), size, std::move(version), std::move(lengths),
      Share(std::move(read)), reads_many, code);
}

void AddMap(Bindings& bindings, const std::string& name, nb::object prepare,
            const CodeIdentity& code) {
  const auto functions = std::make_shared<RowFunctions>(std::move(prepare));
  const auto map = [functions](const Row& in, RowWriter& out, Rng& rng) {
    return CallPython([&] {
      // The function may keep its Rng, and the pipeline must see its draws.
      const nb::object copy = nb::cast(rng, nb::rv_policy::copy);
      WriteRow(functions->For(in.schema(), out.schema())(ReadRow(in), copy),
               out);
      rng = nb::cast<Rng>(copy);
    });
  };
  bindings.maps[name] = internal::Identified<MapFunction>{map, code.token};
}

void AddManyMap(Bindings& bindings, const std::string& name, nb::object prepare,
                const CodeIdentity& code) {
  const auto functions = std::make_shared<RowFunctions>(std::move(prepare));
  const auto map = [functions](absl::Span<const Row> in,
                               absl::Span<RowWriter> out,
                               absl::Span<Rng> rngs) {
    return CallPython([&] {
      std::vector<nb::object> copies;
      nb::list given;
      for (const Rng& rng : rngs)
        given.append(copies.emplace_back(nb::cast(rng, nb::rv_policy::copy)));
      WriteColumns(functions->For(in[0].schema(), out[0].schema())(
                       ReadColumns(in), given),
                   out);
      for (size_t row = 0; row < rngs.size(); ++row)
        rngs[row] = nb::cast<Rng>(copies[row]);
    });
  };
  bindings.many_maps[name] =
      internal::Identified<MapManyFunction>{map, code.token};
}

// A map that runs in worker processes. Its function takes a list of rows, and
// gives their results one by one.
void AddWorkerMap(Bindings& bindings, const std::string& name,
                  nb::object prepare, const CodeIdentity& code) {
  const auto functions = std::make_shared<RowFunctions>(std::move(prepare));
  const auto map = [functions](absl::Span<const Row> in,
                               absl::Span<RowWriter> out,
                               absl::Span<Rng> rngs) {
    return CallPython([&] {
      nb::list rows;
      for (size_t row = 0; row < in.size(); ++row)
        rows.append(nb::make_tuple(ReadRow(in[row]), StateOfRng(rngs[row])));
      size_t row = 0;
      for (const nb::handle result :
           functions->For(in[0].schema(), out[0].schema())(rows)) {
        WriteRow(result[0], out.at(row));
        // The pipeline must see that the row depends on random draws.
        if (nb::cast<bool>(result[1])) rngs[row].Bits32();
        ++row;
      }
    });
  };
  bindings.many_maps[name] =
      internal::Identified<MapManyFunction>{map, code.token};
}

void AddPredicate(Bindings& bindings, const std::string& name,
                  nb::object prepare, const CodeIdentity& code) {
  const auto functions = std::make_shared<RowFunctions>(std::move(prepare));
  const auto predicate = [functions](const Row& row) -> absl::StatusOr<bool> {
    bool keep = false;
    ISOFEED_RETURN_IF_ERROR(CallPython([&] {
      keep = nb::cast<bool>(functions->For(row.schema(), {})(ReadRow(row)));
    }));
    return keep;
  };
  bindings.predicates[name] =
      internal::Identified<Predicate>{predicate, code.token};
}

}  // namespace

void DefineBindings(nb::module_& module) {
  nb::class_<CodeIdentity>(module, "Identity").def(nb::init<>());
  nb::class_<PythonArrays>(module, "Arrays")
      .def(nb::init<const std::string&, nb::handle, const nb::list&>());
  nb::class_<Bindings>(module, "Bindings")
      .def(nb::init<>())
      .def("add_arrays", AddArrays)
      .def("add_source", AddSource)
      .def("add_map", AddMap)
      .def("add_many_map", AddManyMap)
      .def("add_worker_map", AddWorkerMap)
      .def("add_predicate", AddPredicate);
}

}  // namespace isofeed::python
