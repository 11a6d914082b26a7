// The base class of isofeed.Iterator, and the checksum log.

#include "isofeed/pipeline/iterator.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "isofeed/pipeline/dataset.h"
#include "isofeed/pipeline/verify.h"
#include "src/base/plain_threads.h"
#include "src/base/status.h"
#include "src/python/parts.h"
#include "src/python/shared_iterator.h"

namespace isofeed::python {

namespace {

// Holds the iterator of the moment, which load_state_dict replaces.
class PythonIterator {
 public:
  PythonIterator(Dataset dataset, bool order_only, bool calls_python)
      : starter_(new Starter{std::move(dataset), order_only, calls_python}) {}
  PythonIterator(const PythonIterator&) = delete;
  PythonIterator& operator=(const PythonIterator&) = delete;

  ~PythonIterator() {
    if (current_ != nullptr) current_->RefuseMoreSteps();
    auto drop = [current = std::move(current_),
                 starter = std::move(starter_)]() mutable {
      current.reset();
      starter.reset();
    };
    // Inside one of this iterator's own maps, dropping it would wait for ever.
    InsidePythonCall() ? internal::RunOnPlainThread(std::move(drop))
                       : WithoutGil([&] { drop(); });
  }

  // Unless `afresh`, a start that has been made serves again, provided that it
  // records if this one should. A recording has one writer, and a signal
  // handler or a retry may ask for the start that an interrupt left running.
  void Start(const IterateOptions& options, bool afresh) {
    starter_->mutex.RenewAfterFork();
    const auto started = Interruptibly([starter = starter_, options, afresh] {
      return starter->Start(options, afresh);
    });
    const auto replaced = std::exchange(current_, started);
    if (replaced != nullptr && replaced != started) replaced->Close();
    if (std::exchange(close_at_start_, false) && !afresh) started->Close();
  }

  // It starts nothing, because that may take a pass over the data.
  void Close(bool failed) {
    close_at_start_ = !started();
    if (const auto running = current()) running->Close(failed);
  }

  bool started() const { return current_ != nullptr; }
  std::shared_ptr<SharedIterator> current() const { return current_; }

 private:
  struct Starter {
    absl::StatusOr<std::shared_ptr<SharedIterator>> Start(
        const IterateOptions& options, bool afresh) {
      const std::lock_guard lock(mutex);
      const bool records = !options.record_to.empty();
      if (!afresh && latest != nullptr && (latest_records || !records))
        return latest;
      if (afresh) latest = nullptr;
      ISOFEED_ASSIGN_OR_RETURN(Iterator iterator,
                               order_only ? dataset.IterateOrder(options)
                                          : dataset.Iterate(options));
      latest_records = records;
      return latest = std::make_shared<SharedIterator>(std::move(iterator),
                                                       calls_python);
    }

    Dataset dataset;
    bool order_only;
    bool calls_python;
    ForkableMutex mutex = {};
    std::shared_ptr<SharedIterator> latest = {};
    bool latest_records = false;
  };

  std::shared_ptr<Starter> starter_;
  std::shared_ptr<SharedIterator> current_;
  bool close_at_start_ = false;
};

using Self = nb::pointer_and_handle<PythonIterator>;

// The attributes that python/isofeed/_iterator.py and _batch.py share with this
// file. The module is loaded with the GIL held.
const nb::handle kBatchTypeName = PyUnicode_InternFromString("_batch_type");
const nb::handle kCoreName = PyUnicode_InternFromString("_core");
const nb::handle kLayoutName = PyUnicode_InternFromString("_layout");

// The iterator of the moment, which is started if there is none.
std::shared_ptr<SharedIterator> Running(Self self) {
  if (!self.p->started()) self.h.attr("_start_without_recording")();
  return self.p->current();
}

// A step counts once Next has returned it. If any Python code ran between then
// and the loop, a signal handler could run there, and save or raise with the
// batch counted but not delivered. So each isofeed.Batch is made beforehand, by
// this function, and lacks only its core.
nb::object BlankBatch(Self self) {
  nb::object layout = nb::getattr(self.h, kLayoutName);
  if (layout.is_none()) layout = self.h.attr("_begin")();
  const nb::object type = nb::getattr(self.h, kBatchTypeName);
  nb::object batch = nb::steal(
      PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0));
  if (!batch.is_valid()) throw nb::python_error();
  nb::setattr(batch, kLayoutName, layout);
  return batch;
}

// Calls Next or NextAll, once that would not wait.
template <typename Result>
Result TakeStep(Self self, absl::StatusOr<Result> (Iterator::*next)()) {
  absl::StatusOr<Result> result = Result();
  while (!Running(self)->TakeIfReady(
      [&](Iterator& iterator) { result = (iterator.*next)(); })) {
  }
  return Check(std::move(result));
}

nb::object Next(Self self) {
  nb::object batch = BlankBatch(self);
  Batch core = TakeStep(self, &Iterator::Next);
  if (!core) {
    self.h.attr("_note_end")();
    throw nb::stop_iteration();
  }
  nb::setattr(batch, kCoreName, nb::cast(std::move(core)));
  return batch;
}

nb::list NextAll(Self self) {
  nb::list batches;
  do {
    batches.append(BlankBatch(self));
  } while (batches.size() < Running(self)->replicas());
  std::vector<Batch> cores = TakeStep(self, &Iterator::NextAll);
  if (cores.empty()) return {};
  for (size_t i = 0; i < cores.size(); ++i)
    nb::setattr(batches[i], kCoreName, nb::cast(std::move(cores[i])));
  return batches;
}

// A ChecksumLog that is opened once, however often an interrupt has the opening
// asked for again.
class PythonLog {
 public:
  explicit PythonLog(const nb::bytes& path) : state_(new State{Text(path)}) {}

  void Open(Self iterator) const {
    Running(iterator)->AskInterruptibly([state = state_](
                                            Iterator& it) -> absl::Status {
      if (state->open) return absl::OkStatus();
      ISOFEED_ASSIGN_OR_RETURN(state->log, ChecksumLog::Open(state->path, it));
      state->open = true;
      return absl::OkStatus();
    });
  }

  void Add(const Batch& batch) const {
    Check(state_->open && state_->log
              ? state_->log->Add(batch)
              : internal::Invalid("this batch is not from the log's iterator; "
                                  "give each its own log"));
  }

 private:
  struct State {
    std::string path;
    std::optional<ChecksumLog> log = {};
    std::atomic<bool> open = false;
  };

  std::shared_ptr<State> state_;
};

}  // namespace

void DefineIterator(nb::module_& module) {
  nb::class_<PythonIterator>(module, "Iterator")
      .def(nb::init<Dataset, bool, bool>())
      .def("__next__", Next)
      .def("_next_all", NextAll)
      .def("_start", &PythonIterator::Start)
      .def("_close", &PythonIterator::Close)
      .def("_schema",
           [](Self self) {
             return SchemaToPython(
                 Running(self)->Ask([](Iterator& it) { return it.schema(); }));
           })
      .def("_source_names",
           [](Self self) {
             return Running(self)->Ask(
                 [](Iterator& it) { return it.source_names(); });
           })
      .def("_steps",
           [](Self self) {
             return Running(self)->Ask([](Iterator& it) { return it.steps(); });
           })
      .def("_steps_left",
           [](Self self) {
             return Running(self)->Ask(
                 [](Iterator& it) { return it.steps_left(); });
           })
      .def("_images_decoded_on_gpu",
           [](Self self) {
             return Running(self)->Ask(
                 [](Iterator& it) { return it.images_decoded_on_gpu(); });
           })
      .def("_stage_times",
           [](Self self) {
             nb::dict times;
             for (const StageTime& time : Running(self)->Ask(
                      [](Iterator& it) { return it.stage_times(); }))
               times[time.stage.c_str()] = time.seconds;
             return times;
           })
      .def("_tally",
           [](Self self) {
             return Running(self)->Ask([](Iterator& it) { return it.tally(); });
           })
      .def("_job_tally",
           [](Self self) {
             return Running(self)->AskInterruptibly(
                 [](Iterator& it) { return it.JobTally(); });
           })
      .def("_fingerprint",
           [](Self self) {
             const Fingerprint print = Running(self)->AskInterruptibly(
                 [](Iterator& it) { return it.ComputeFingerprint(); });
             return nb::make_tuple(print.seed, print.pipeline, print.data,
                                   print.schedule);
           })
      .def(
          "_checkpoint",
          [](Self self, const std::optional<Tally>& combined) {
            return Running(self)->AskInterruptibly(
                [=](Iterator& it) { return it.Save(combined); });
          },
          nb::arg().none())
      .def("_wait_times", [](Self self) {
        const WaitTimes times = Running(self)->wait_times();
        return nb::make_tuple(times.order_seconds, times.load_seconds,
                              times.deliver_seconds);
      });

  nb::class_<PythonLog>(module, "ChecksumLog")
      .def(nb::init<const nb::bytes&>())
      .def("open", &PythonLog::Open)
      .def("add", &PythonLog::Add);
}

}  // namespace isofeed::python
