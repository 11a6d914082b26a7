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

#include "src/base/interrupt.h"
#include "src/base/plain_threads.h"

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

// Python's state for a thread that Python did not start. It lasts as long as
// the thread does, so that a map finds its threading.local values again.
class ThreadState {
 public:
  ThreadState() {
    const std::lock_guard lock(thread_states);
    state_ = PyThreadState_New(interpreter);
  }
  ThreadState(const ThreadState&) = delete;
  ThreadState& operator=(const ThreadState&) = delete;
  ~ThreadState() {
    // An interpreter that exits deletes the states of all threads itself.
    const Visit visit;
    if (!visit.allowed() || !Py_IsInitialized()) return;
    PyEval_RestoreThread(state_);
    PyThreadState_Clear(state_);
    PyEval_SaveThread();
    const std::lock_guard lock(thread_states);
    PyThreadState_Delete(state_);
  }

 private:
  PyThreadState* state_;
};

// Holds the GIL, on a thread that Python need not know.
class Gil {
 public:
  Gil() {
    if (PyGILState_GetThisThreadState() == nullptr) {
      thread_local const ThreadState state;
    }
    before_ = PyGILState_Ensure();
  }
  Gil(const Gil&) = delete;
  Gil& operator=(const Gil&) = delete;
  ~Gil() { PyGILState_Release(before_); }

 private:
  PyGILState_STATE before_;
};

absl::Status ExitingError() {
  return absl::CancelledError("Python is exiting");
}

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

void RunInterruptibly(std::function<void()> work, IfAbandoned if_abandoned,
                      const std::function<void()>& while_waiting) {
  const auto interrupted = std::make_shared<std::atomic<bool>>(false);
  auto task = std::make_shared<std::packaged_task<void()>>(
      [interrupted, work = std::move(work)]() mutable {
        const internal::InterruptScope scope(
            [&] { return interrupted->load(); });
        std::exchange(work, nullptr)();  // Lets go of what it owns, too.
      });
  std::future<void> result = task->get_future();
  internal::RunOnPlainThread([task = std::move(task)] { (*task)(); });
  while (true) {
    std::future_status status = {};
    WithoutGil([&] { status = result.wait_for(kPollTime); });
    if (status == std::future_status::ready) return result.get();
    try {
      CheckSignals();
      if (while_waiting) while_waiting();
    } catch (...) {
      *interrupted = if_abandoned == IfAbandoned::kInterrupt;
      throw;
    }
  }
}

absl::Status CallPython(absl::FunctionRef<void()> work) {
  const Visit visit;
  if (!visit.allowed() || !Py_IsInitialized()) return ExitingError();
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

absl::Status CheckNotExiting() {
  return exiting && !runs_the_exit ? ExitingError() : absl::OkStatus();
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
