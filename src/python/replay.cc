// Checkpoints and recordings.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string>
#include <vector>

#include "isofeed/isofeed.h"
#include "src/python/parts.h"
#include "src/python/source_counts.h"

namespace isofeed::python {

namespace {

void DefineCheckpoint(nb::module_& module) {
  nb::class_<Checkpoint>(module, "Checkpoint")
      .def("fields",
           [](const Checkpoint& checkpoint) {
             return nb::make_tuple(
                 checkpoint.seed(), checkpoint.position().epoch,
                 checkpoint.position().step, checkpoint.steps(),
                 checkpoint.mixture_rows(), CountsOf(checkpoint.sources()),
                 checkpoint.history());
           })
      .def("to_bytes",
           [](const Checkpoint& checkpoint) {
             const std::string bytes = checkpoint.ToBytes();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("write", [](const Checkpoint& checkpoint, const nb::bytes& path) {
        Interruptibly(
            [checkpoint, path = Text(path)] { return checkpoint.Write(path); });
      });
  module.def("parse_checkpoint", [](const nb::bytes& bytes) {
    return Check(Checkpoint::FromBytes(Text(bytes)));
  });
  module.def("read_checkpoint", [](const nb::bytes& path) {
    return Interruptibly(
        [path = Text(path)] { return Checkpoint::Read(path); });
  });
}

void DefineRecording(nb::module_& module) {
  nb::class_<Recording>(module, "Recording")
      .def("steps", &Recording::steps)
      .def("complete", &Recording::complete)
      .def("load_dataset",
           [](const Recording& recording, const Bindings& code,
              const nb::bytes& root) {
             return Interruptibly([recording, code, root = Text(root)] {
               return recording.LoadDataset(code, root);
             });
           })
      .def("first_difference",
           [](const Recording& a, const Recording& b) -> nb::object {
             const auto difference =
                 Interruptibly([=] { return FirstDifference(a, b); });
             if (!difference) return nb::none();
             return nb::make_tuple(difference->position.epoch,
                                   difference->position.step, difference->row,
                                   difference->description);
           });
  module.def("open_recording", [](const nb::bytes& path) {
    return Interruptibly([path = Text(path)] { return Recording::Open(path); });
  });
  module.def("merge_recordings",
             [](const std::vector<Recording>& parts, const nb::bytes& path) {
               Interruptibly([parts, path = Text(path)] {
                 return Recording::Merge(parts, path);
               });
             });
  module.def("record_indices", [](const Dataset& dataset,
                                  std::vector<uint64_t> indices,
                                  const nb::bytes& path) {
    Interruptibly([dataset, indices = std::move(indices), path = Text(path)] {
      return Recording::FromIndices(dataset, indices, path);
    });
  });
}

}  // namespace

void DefineReplay(nb::module_& module) {
  DefineCheckpoint(module);
  DefineRecording(module);
}

}  // namespace isofeed::python
