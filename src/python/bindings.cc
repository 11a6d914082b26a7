// Python's arrays and functions, as the code that a spec names. Rows cross as
// lists of bytes, and python/isofeed/_code.py gives them their types.

#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "isofeed/pipeline/sources.h"
#include "isofeed/pipeline/spec.h"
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
    // Record by record, so that an exit need not wait for all of them.
    for (size_t i = 0; i < records.size() && status.ok(); ++i)
      status = CallPython(
          [&] { WriteRow(nb::handle(read_.get())(records[i]), rows[i]); });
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

void AddMap(Bindings& bindings, const std::string& name, nb::object function) {
  bindings.maps[name] = [function = Share(std::move(function))](
                            const Row& in, RowWriter& out, Rng& rng) {
    return CallPython([&] {
      // The function may keep its Rng, and the pipeline must see its draws.
      const nb::object copy = nb::cast(rng, nb::rv_policy::copy);
      WriteRow(
          nb::handle(function.get())(SchemaToPython(in.schema()), ReadRow(in),
                                     SchemaToPython(out.schema()), copy),
          out);
      rng = nb::cast<Rng>(copy);
    });
  };
}

void AddPredicate(Bindings& bindings, const std::string& name,
                  nb::object function) {
  bindings.predicates[name] = [function = Share(std::move(function))](
                                  const Row& row) -> absl::StatusOr<bool> {
    bool keep = false;
    const absl::Status status = CallPython([&] {
      keep = nb::cast<bool>(nb::handle(function.get())(
          SchemaToPython(row.schema()), ReadRow(row)));
    });
    if (!status.ok()) return status;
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
