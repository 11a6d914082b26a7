#include "isofeed/pipeline/iterator.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <mutex>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include "isofeed/pipeline/dataset.h"
#include "isofeed/pipeline/verify.h"
#include "src/python/parts.h"

namespace isofeed::python {

namespace {

// An Iterator that never waits with the GIL, which its workers may need.
class PythonIterator {
 public:
  PythonIterator(Iterator iterator, bool calls_python)
      : shared_(new Shared{std::move(iterator)}), calls_python_(calls_python) {}
  PythonIterator(PythonIterator&&) = default;
  ~PythonIterator() { Stop(); }

  void Close() {
    closed_ = true;
    if (!InsidePythonCall())
      return Check(Call([](Iterator& it) { return it.Close(); }));
    // The garbage collector can get here inside one of this iterator's own
    // maps, which closing would wait for.
    std::thread([shared = shared_] {
      const std::lock_guard lock(shared->mutex);
      shared->iterator.Close().IgnoreError();
    }).detach();
  }

  // Calls Next or NextAll, once that would not wait for long.
  template <typename Result>
  Result Advance(absl::StatusOr<Result> (Iterator::*next)()) const {
    for (;; CheckSignals()) {
      if (closed_)
        Check(absl::FailedPreconditionError(
            "the iterator is closed; make a new one"));
      if (calls_python_ && !WaitElsewhere()) continue;
      auto result = Call([&](Iterator& it) {
        return calls_python_ || it.Ready(kPollSeconds)
                   ? std::optional((it.*next)())
                   : std::nullopt;
      });
      if (result) return Check(*std::move(result));
    }
  }

  void Stop() {
    if (shared_ == nullptr) return;
    std::shared_ptr<Shared> shared = std::move(shared_);
    if (!InsidePythonCall()) return WithoutGil([&] { shared.reset(); });
    std::thread([shared = std::move(shared)] {}).detach();  // As in Close.
  }

  // Calls a method with the GIL released, one thread at a time.
  template <typename Method>
  std::invoke_result_t<Method, Iterator&> Call(const Method& method) const {
    std::optional<std::invoke_result_t<Method, Iterator&>> result;
    WithoutGil([&] {
      const std::lock_guard lock(shared_->mutex);
      result.emplace(method(shared_->iterator));
    });
    return *std::move(result);
  }

  // The same on another thread, for a method that returns a status and may
  // take long.
  template <typename Method>
  auto CallInterruptibly(Method method) const {
    return Interruptibly([shared = shared_, method = std::move(method)] {
      const std::lock_guard lock(shared->mutex);
      return method(shared->iterator);
    });
  }

 private:
  struct Shared {
    Iterator iterator;
    std::mutex mutex = {};
  };

  // A waiting thread helps to load. Were it the main one, Ctrl-C would be
  // raised inside a map, and become that row's error.
  bool WaitElsewhere() const {
    return CallInterruptibly([](Iterator& iterator) -> absl::StatusOr<bool> {
      return iterator.Ready(kPollSeconds);
    });
  }

  std::shared_ptr<Shared> shared_;
  bool calls_python_;
  bool closed_ = false;
};

void DefineOptions(nb::module_& module) {
  nb::enum_<Checksums>(module, "Checksums")
      .value("NONE", Checksums::kNone)
      .value("ORDER", Checksums::kOrder)
      .value("ORDER_AND_CONTENT", Checksums::kOrderAndContent);
  nb::class_<IterateOptions>(module, "IterateOptions")
      .def(nb::init<>())
      .def("set_replica",
           [](IterateOptions& options, int index, int count) {
             options.replica = {index, count};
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
      .def_rw("first_epoch", &IterateOptions::first_epoch)
      .def_rw("epochs", &IterateOptions::epochs)
      .def_rw("start_step", &IterateOptions::start_step)
      .def_rw("steps", &IterateOptions::steps)
      .def_rw("checksums", &IterateOptions::checksums);
}

}  // namespace

void DefineIterator(nb::module_& module) {
  DefineOptions(module);
  nb::class_<PythonIterator>(module, "Iterator")
      .def("close", &PythonIterator::Close)
      .def("next",
           [](const PythonIterator& self) -> std::optional<Batch> {
             Batch batch = self.Advance(&Iterator::Next);
             if (!batch) return std::nullopt;
             return batch;
           })
      .def("next_all",
           [](const PythonIterator& self) {
             return self.Advance(&Iterator::NextAll);
           })
      .def("schema",
           [](const PythonIterator& self) {
             return SchemaToPython(
                 self.Call([](Iterator& it) { return it.schema(); }));
           })
      .def("source_names",
           [](const PythonIterator& self) {
             return self.Call([](Iterator& it) { return it.source_names(); });
           })
      .def("steps",
           [](const PythonIterator& self) {
             return self.Call([](Iterator& it) { return it.steps(); });
           })
      .def("tally",
           [](const PythonIterator& self) {
             return self.Call([](Iterator& it) { return it.tally(); });
           })
      .def("job_tally",
           [](const PythonIterator& self) {
             return self.CallInterruptibly(
                 [](Iterator& it) { return it.JobTally(); });
           })
      .def("fingerprint",
           [](const PythonIterator& self) {
             const Fingerprint print = self.CallInterruptibly(
                 [](Iterator& it) { return it.ComputeFingerprint(); });
             return nb::make_tuple(print.seed, print.pipeline, print.data,
                                   print.schedule);
           })
      .def(
          "save",
          [](const PythonIterator& self, std::optional<Tally> combined) {
            return self.CallInterruptibly(
                [=](Iterator& it) { return it.Save(combined); });
          },
          nb::arg().none())
      .def("open_log",
           [](const PythonIterator& self, const nb::bytes& path) {
             return self.CallInterruptibly([path = Text(path)](Iterator& it) {
               return ChecksumLog::Open(path, it);
             });
           })
      .def("wait_times", [](const PythonIterator& self) {
        const WaitTimes times =
            self.Call([](Iterator& it) { return it.wait_times(); });
        return nb::make_tuple(times.order_seconds, times.load_seconds,
                              times.deliver_seconds);
      });

  module.def("iterate", [](const Dataset& dataset,
                           const IterateOptions& options, bool order_only,
                           bool calls_python) {
    return PythonIterator(Interruptibly([=] {
                            return order_only ? dataset.IterateOrder(options)
                                              : dataset.Iterate(options);
                          }),
                          calls_python);
  });
}

}  // namespace isofeed::python
