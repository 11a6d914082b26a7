#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <cstdint>
#include <string>

#include "isofeed/pipeline/iterator.h"
#include "isofeed/pipeline/prepare.h"
#include "src/python/parts.h"

namespace isofeed::python {

void DefineOptions(nb::module_& module) {
  nb::enum_<Checksums>(module, "Checksums")
      .value("NONE", Checksums::kNone)
      .value("ORDER", Checksums::kOrder)
      .value("ORDER_AND_CONTENT", Checksums::kOrderAndContent);
  nb::enum_<DecodeOn>(module, "DecodeOn")
      .value("AUTO", DecodeOn::kAuto)
      .value("CPU", DecodeOn::kCpu)
      .value("GPU", DecodeOn::kGpu);
  nb::class_<IterateOptions>(module, "IterateOptions")
      .def(nb::init<>())
      .def(nb::init<const IterateOptions&>())
      .def("set_replica",
           [](IterateOptions& options, int index, int count) {
             options.replica = {index, count};
           })
      .def_prop_ro(
          "replicas",
          [](const IterateOptions& options) { return options.replica.count; })
      .def("set_peer",
           [](IterateOptions& options, int index, int count) {
             options.peer = {index, count};
           })
      .def("add_device",
           [](IterateOptions& options, int cuda_index, uintptr_t stream) {
             const Device device =
                 Cuda(cuda_index, reinterpret_cast<CUstream_st*>(stream));
             if (options.replica.index == kAllReplicas) {
               options.devices.push_back(device);
             } else {
               options.device = device;
             }
           })
      .def("set_record_to",
           [](IterateOptions& options, const nb::bytes& path) {
             options.record_to = Text(path);
           })
      .def("skip_steps",
           [](IterateOptions& options, uint64_t epoch, uint64_t begin,
              uint64_t end) {
             options.skipped_steps.push_back({epoch, begin, end});
           })
      .def("mask_record",
           [](IterateOptions& options, const std::string& source,
              uint64_t record) {
             options.masked_records.push_back({source, record});
           })
      .def_rw("resume", &IterateOptions::resume)
      .def_rw("replay", &IterateOptions::replay)
      .def_rw("seed", &IterateOptions::seed)
      .def_rw("threads", &IterateOptions::threads)
      .def_rw("prefetch", &IterateOptions::prefetch)
      .def_rw("grow_ring", &IterateOptions::grow_ring)
      .def_rw("resident_bytes", &IterateOptions::resident_bytes)
      .def_rw("pinned_source_bytes", &IterateOptions::pinned_source_bytes)
      .def_rw("first_epoch", &IterateOptions::first_epoch)
      .def_rw("epochs", &IterateOptions::epochs)
      .def_rw("start_step", &IterateOptions::start_step)
      .def_rw("steps", &IterateOptions::steps)
      .def_rw("decode_on", &IterateOptions::decode_on)
      .def_rw("time_stages", &IterateOptions::time_stages)
      .def_rw("checksums", &IterateOptions::checksums);
  nb::class_<PrepareOptions>(module, "PrepareOptions")
      .def(nb::init<>())
      .def(
          "take_task_from_launcher",
          [](PrepareOptions& options) { Check(TakeTaskFromLauncher(options)); })
      .def("mask_record",
           [](PrepareOptions& options, const std::string& source,
              uint64_t record) {
             options.masked_records.push_back({source, record});
           })
      .def_rw("task", &PrepareOptions::task)
      .def_rw("tasks", &PrepareOptions::tasks)
      .def_rw("own_share_only", &PrepareOptions::own_share_only)
      .def_rw("threads", &PrepareOptions::threads);
}

}  // namespace isofeed::python
