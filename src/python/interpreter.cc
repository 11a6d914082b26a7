#include "src/python/interpreter.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <future>
#include <mutex>
#include <string>
#include <thread>

namespace isofeed::python {

namespace {

// Threads that hold the GIL on our behalf, or are about to ask for it.
std::atomic<int> visitors{0};
std::atomic<bool> exiting{false};
thread_local bool runs_the_exit = false;
thread_local int visit_depth = 0;

// The right to take the GIL. PrepareForExit waits while one is held.
class Visit {
 public:
  Visit() {
    ++visitors;
    allowed_ = !exiting || runs_the_exit || visit_depth > 0;
    ++visit_depth;
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() {
    --visit_depth;
    --visitors;
  }

  bool allowed() const { return allowed_; }

 private:
  bool allowed_;
};

// Making or deleting a thread's state takes a lock of Python's without the GIL.
// A child that is forked at that moment hangs, so a fork waits for this one.
std::mutex thread_states;

[[maybe_unused]] const int fork_handler =
    pthread_atfork([] { thread_states.lock(); }, [] { thread_states.unlock(); },
                   [] {
                     thread_states.unlock();
                     visitors = visit_depth;
                   });

// The module is loaded with the GIL held.
PyInterpreterState* const interpreter = PyInterpreterState_Get();

// Holds the GIL, on a thread that Python need not know.
class Gil {
 public:
  Gil() {
    if (PyGILState_GetThisThreadState() == nullptr) {
      const std::lock_guard lock(thread_states);
      own_state_ = PyThreadState_New(interpreter);
    }
    before_ = PyGILState_Ensure();
  }
  Gil(const Gil&) = delete;
  Gil& operator=(const Gil&) = delete;
  ~Gil() {
    if (own_state_ != nullptr) PyThreadState_Clear(own_state_);
    PyGILState_Release(before_);
    if (own_state_ == nullptr) return;
    const std::lock_guard lock(thread_states);
    PyThreadState_Delete(own_state_);
  }

 private:
  PyThreadState* own_state_ = nullptr;
  PyGILState_STATE before_;
};

nb::object ErrorsModule() { return nb::module_::import_("isofeed._errors"); }

void TakeGilBack(PyThreadState* state) {
  if (const Visit visit; visit.allowed()) return PyEval_RestoreThread(state);
  while (true) pause();  // A daemon thread, which ends with the process.
}

}  // namespace

void Check(const absl::Status& status) {
  if (status.ok()) return;
  // As bytes, because a message may quote a path that is not UTF-8.
  const nb::object error = ErrorsModule().attr("from_status")(
      absl::StatusCodeToString(status.code()).c_str(),
      nb::bytes(status.message().data(), status.message().size()));
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

void CheckSignals() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void WithoutGil(absl::FunctionRef<void()> work) {
  PyThreadState* const state = PyEval_SaveThread();
  std::exception_ptr thrown;
  try {
    work();
  } catch (...) {
    thrown = std::current_exception();
  }
  TakeGilBack(state);
  if (thrown) std::rethrow_exception(thrown);
}

void RunInterruptibly(std::function<void()> work) {
  std::packaged_task<void()> task([work = std::move(work)]() mutable {
    std::exchange(work, nullptr)();  // Lets go of what it owns, too.
  });
  std::future<void> result = task.get_future();
  std::thread(std::move(task)).detach();
  while (true) {
    std::future_status status = {};
    WithoutGil([&] {
      status = result.wait_for(std::chrono::duration<double>(kPollSeconds));
    });
    if (status == std::future_status::ready) return result.get();
    CheckSignals();
  }
}

absl::Status CallPython(absl::FunctionRef<void()> work) {
  const Visit visit;
  if (!visit.allowed() || !Py_IsInitialized())
    return absl::CancelledError("Python is exiting");
  const Gil gil;
  try {
    work();
    return absl::OkStatus();
  } catch (const nb::python_error& error) {
    const nb::object errors = ErrorsModule();
    const auto message =
        nb::cast<nb::bytes>(errors.attr("describe")(error.value()));
    return {error.matches(errors.attr("DataLossError"))
                ? absl::StatusCode::kDataLoss
                : absl::StatusCode::kUnknown,
            {message.c_str(), message.size()}};
  }
}

bool InsidePythonCall() { return visit_depth > 0; }

SharedObject Share(nb::object object) {
  return {object.release().ptr(), [](PyObject* held) {
            CallPython([&] { Py_DECREF(held); }).IgnoreError();
          }};
}

void PrepareForExit() {
  runs_the_exit = true;
  exiting = true;
  while (visitors > 0) {
    WithoutGil(
        [] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); });
    CheckSignals();
  }
}

}  // namespace isofeed::python
