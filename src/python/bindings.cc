// Python's arrays and functions, as the code that a spec names. Rows cross as
// lists of bytes, and python/isofeed/_calls.py gives them their types.

#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "isofeed/pipeline/sources.h"
#include "isofeed/pipeline/spec.h"
#include "src/base/status.h"
#include "src/python/parts.h"

namespace isofeed::python {

namespace {

using Bytes =
    nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Lengths = std::map<size_t, std::vector<uint64_t>>;

// Copies, because the function may keep them.
nb::list ReadRow(const Row& row) {
  nb::list cells;
  for (size_t i = 0; i < row.schema().size(); ++i) {
    const auto bytes = row.Bytes(i, row.schema()[i].dtype);
    cells.append(nb::bytearray(bytes.data(), bytes.size()));
  }
  return cells;
}

// Each cell is (length or -1, bytes).
void WriteRow(nb::handle cells, RowWriter& row) {
  for (size_t i = 0; i < row.schema().size(); ++i) {
    const nb::object cell = cells[i];
    const auto bytes = nb::cast<nb::bytes>(cell[1]);
    const auto room =
        row.Bytes(i, row.schema()[i].dtype, nb::cast<int64_t>(cell[0]));
    if (room.size() != bytes.size())
      throw std::invalid_argument("a value does not fit its feature");
    std::copy_n(static_cast<const std::byte*>(bytes.data()), room.size(),
                room.data());
  }
}

class PythonSource final : public Source {
 public:
  PythonSource(Schema schema, uint64_t size, std::string version,
               Lengths lengths, SharedObject read)
      : schema_(std::move(schema)),
        size_(size),
        version_(std::move(version)),
        lengths_(std::move(lengths)),
        read_(std::move(read)) {}

  Schema schema() const override { return schema_; }
  uint64_t size() const override { return size_; }
  std::string version() const override { return version_; }

  absl::Status Read(absl::Span<const uint64_t> records,
                    absl::Span<RowWriter> rows) const override {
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

void AddArrays(Bindings& bindings, const std::string& name, nb::handle features,
               const nb::list& values) {
  const Schema schema = SchemaFromPython(features);
  std::vector<Array>& arrays = bindings.arrays[name];
  for (size_t i = 0; i < schema.size(); ++i) {
    const auto bytes = nb::cast<Bytes>(values[i], /*convert=*/false);
    arrays.push_back({schema[i], bytes.data(), bytes.size(), Share(values[i])});
  }
}

void AddSource(Bindings& bindings, const std::string& name, nb::handle features,
               uint64_t size, std::string version, Lengths lengths,
               nb::object read) {
  bindings.sources[name] = std::make_shared<PythonSource>(
      SchemaFromPython(features), size, std::move(version), std::move(lengths),
      Share(std::move(read)));
}

void AddMap(Bindings& bindings, const std::string& name, nb::object prepare) {
  const auto functions = std::make_shared<RowFunctions>(std::move(prepare));
  bindings.maps[name] = [functions](const Row& in, RowWriter& out, Rng& rng) {
    return CallPython([&] {
      // The function may keep its Rng, and the pipeline must see its draws.
      const nb::object copy = nb::cast(rng, nb::rv_policy::copy);
      WriteRow(functions->For(in.schema(), out.schema())(ReadRow(in), copy),
               out);
      rng = nb::cast<Rng>(copy);
    });
  };
}

void AddPredicate(Bindings& bindings, const std::string& name,
                  nb::object prepare) {
  const auto functions = std::make_shared<RowFunctions>(std::move(prepare));
  bindings.predicates[name] =
      [functions](const Row& row) -> absl::StatusOr<bool> {
    bool keep = false;
    ISOFEED_RETURN_IF_ERROR(CallPython([&] {
      keep = nb::cast<bool>(functions->For(row.schema(), {})(ReadRow(row)));
    }));
    return keep;
  };
}

}  // namespace

void DefineBindings(nb::module_& module) {
  nb::class_<Bindings>(module, "Bindings")
      .def(nb::init<>())
      .def("add_arrays", AddArrays)
      .def("add_source", AddSource)
      .def("add_map", AddMap)
      .def("add_predicate", AddPredicate);
}

}  // namespace isofeed::python
