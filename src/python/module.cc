#include <malloc.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "isofeed/isofeed.h"
#include "isofeed/pipeline/prepare.h"
#include "src/base/clock.h"
#include "src/base/interrupt.h"
#include "src/base/machine.h"
#include "src/python/parts.h"
#include "src/sharding/launch.h"

namespace isofeed::python {

namespace {

DType DTypeNamed(const std::string& name) {
  for (int i = 1; i <= static_cast<int>(DType::kFloat64); ++i) {
    if (ToString(static_cast<DType>(i)) == name) return static_cast<DType>(i);
  }
  throw std::invalid_argument("there is no dtype " + name);
}

void DefineRng(nb::module_& module) {
  using nb::literals::operator""_a;
  nb::class_<Rng>(module, "Rng",
                  "Draws that are a pure function of (key, stream), the same "
                  "as in C++.")
      .def(nb::init<uint64_t, uint64_t>(), "key"_a, "stream"_a = 0)
      .def("bits32", &Rng::Bits32, "32 random bits.")
      .def("bits64", &Rng::Bits64,
           "64 random bits, such as the seed of a NumPy generator.")
      .def("below", &Rng::Below, "bound"_a, "An integer in [0, bound).")
      .def("bernoulli", &Rng::Bernoulli, "probability"_a,
           "True with the given probability.")
      .def("uniform", nb::overload_cast<double, double>(&Rng::Uniform),
           "low"_a = 0.0, "high"_a = 1.0, "A float between low and high.")
      .def("normal", &Rng::Normal, "mean"_a = 0.0, "stddev"_a = 1.0,
           "A float from the normal distribution.");
  module.def("copy_rng", [](const Rng& rng) { return rng; });
  module.def("words_drawn", [](const Rng& rng) { return rng.words_drawn(); });
  module.def("rng_from_state", [](const nb::bytes& state) {
    Rng rng(0);
    std::memcpy(&rng, state.data(), std::min(state.size(), sizeof(rng)));
    return rng;
  });
}

// The latest progress of a pass, on its way to the thread that waits for it.
class ProgressMailbox {
 public:
  void Put(const PrepareProgress& progress) {
    const std::lock_guard lock(mutex_);
    latest_ = progress;
  }

  std::optional<PrepareProgress> Take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(latest_, std::nullopt);
  }

 private:
  std::mutex mutex_;
  std::optional<PrepareProgress> latest_ ABSL_GUARDED_BY(mutex_);
};

// `report` may be None. It is called on this thread, so that what it raises
// stops the work as Ctrl-C does, and reaches the caller as it is.
bool PrepareAndReport(const Dataset& dataset, PrepareOptions options,
                      nb::handle report) {
  const auto mailbox = std::make_shared<ProgressMailbox>();
  if (!report.is_none()) {
    options.on_progress = [mailbox](const PrepareProgress& progress) {
      mailbox->Put(progress);
      return true;
    };
  }
  const auto pass_on_progress = [&] {
    if (const auto progress = mailbox->Take())
      report(progress->activity, progress->unit, progress->done,
             progress->total);
  };
  const PrepareResult result =
      Interruptibly([dataset, options] { return Prepare(dataset, options); },
                    IfAbandoned::kInterrupt, pass_on_progress);
  pass_on_progress();
  return result.complete;
}

// Opens the dataset, and returns false if that fails or takes too long.
bool OpenWithin(const Dataset& dataset, double seconds) {
  return Interruptibly([=]() -> absl::StatusOr<bool> {
    const int64_t deadline =
        internal::CoarseNow() + static_cast<int64_t>(seconds * 1e9);
    const internal::InterruptScope scope(
        [=] { return internal::CoarseNow() > deadline; });
    return dataset.schema().ok();
  });
}

nb::list SourcesOf(const Dataset& dataset) {
  nb::list sources;
  for (const SourceInfo& source :
       Interruptibly([dataset] { return dataset.sources(); }))
    sources.append(
        nb::make_tuple(source.name, source.records, NamesOf(source.classes)));
  return sources;
}

void DefineDataset(nb::module_& module) {
  nb::class_<Dataset>(module, "Dataset")
      .def("to_spec", &Dataset::ToSpec)
      .def("prepare", PrepareAndReport, nb::arg(), nb::arg().none())
      .def("schema",
           [](const Dataset& dataset) {
             return SchemaToPython(
                 Interruptibly([dataset] { return dataset.schema(); }));
           })
      .def("open_within", OpenWithin)
      .def("sources", SourcesOf)
      .def("known_steps_in_epoch",
           [](const Dataset& dataset) {
             return Interruptibly([=] { return dataset.KnownStepsInEpoch(); });
           })
      .def("steps_in_epoch", [](const Dataset& dataset, uint64_t epoch) {
        return Interruptibly([=] { return dataset.StepsInEpoch(epoch); });
      });
  module.def("parse_spec", [](const std::string& text, const Bindings& code) {
    return Check(ParseSpec(text, code));
  });
  module.def("load_spec", [](const nb::bytes& path) {
    return Interruptibly([path = Text(path)] { return LoadSpec(path); });
  });
}

}  // namespace

nb::list SchemaToPython(const Schema& schema) {
  nb::list features;
  for (const Feature& feature : schema)
    features.append(
        nb::make_tuple(feature.name, ToString(feature.dtype), feature.shape));
  return features;
}

Schema SchemaFromPython(nb::handle features) {
  Schema schema;
  for (const nb::handle feature : features) {
    const auto [name, dtype, shape] =
        nb::cast<std::tuple<std::string, std::string, std::vector<int64_t>>>(
            feature);
    schema.push_back({name, DTypeNamed(dtype), shape});
  }
  return schema;
}

NB_MODULE(_core, module) {
  // Daemon threads and interrupted calls may rightly hold objects at exit.
  nb::set_leak_warnings(false);
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function(PrepareForExit));

  module.attr("ENDLESS") = kEndless;
  module.def("version", Version);
  module.def("cuda_device_count", CudaDeviceCount);
  module.def("discover_launch", [] {
    const Launch launch = Check(DiscoverLaunch());
    return std::tuple(launch.replica.index, launch.replica.count,
                      launch.local_rank);
  });
  module.def("find_local_rank", internal::FindLocalRank);
  module.def("available_cores", internal::AvailableCores);
  module.def("die_with_parent", [] { prctl(PR_SET_PDEATHSIG, SIGKILL); });
  // A worker frees each row's images before it makes the next row's. By default
  // glibc would hand that memory to the kernel, and fault it in again.
  module.def("keep_freed_memory", [] {
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
  });
  DefineRng(module);
  DefineBindings(module);
  DefineDataset(module);
  DefineBatch(module);
  DefineReplay(module);
  DefineOptions(module);
  DefineIterator(module);
  DefineForensics(module);
}

}  // namespace isofeed::python
