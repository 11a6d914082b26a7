#ifndef ISOFEED_SRC_PYTHON_INTERPRETER_H_
#define ISOFEED_SRC_PYTHON_INTERPRETER_H_

// Living with the interpreter: its lock, its signals and its exit.

#include <nanobind/nanobind.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace isofeed::python {

namespace nb = nanobind;

// The longest that a wait goes without looking for Ctrl-C.
inline constexpr std::chrono::milliseconds kPollTime(50);

// Throws the matching isofeed.Error unless the status is OK.
void Check(const absl::Status& status);

template <typename T>
T Check(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

// Runs Python's signal handlers, and throws what they raise.
void CheckSignals();

// Runs `work` on this thread with the GIL released.
void WithoutGil(absl::FunctionRef<void()> work);

// What becomes of work that nobody waits for any more.
enum class IfAbandoned { kInterrupt, kFinish };

// Runs `work` on another thread, while this one runs Python's signal handlers
// and throws what they raise. So Ctrl-C ends even a wait for code that polls
// nothing, and a handler never runs inside a map or under a lock of the
// library. `work` may outlive the call, so it must own all that it uses.
// `while_waiting` is called along with the handlers, and may throw as they do.
void RunInterruptibly(std::function<void()> work, IfAbandoned if_abandoned,
                      const std::function<void()>& while_waiting = nullptr);

// The same, for work that returns a Status or a StatusOr.
template <typename Work>
auto Interruptibly(Work work,
                   IfAbandoned if_abandoned = IfAbandoned::kInterrupt,
                   const std::function<void()>& while_waiting = nullptr) {
  const auto result = std::make_shared<std::optional<decltype(work())>>();
  RunInterruptibly([result, work = std::move(work)] { *result = work(); },
                   if_abandoned, while_waiting);
  return Check(std::move(**result));
}

// Runs `work` with the GIL, from any thread. A Python exception becomes the
// status. Once the interpreter is exiting, it fails without running.
absl::Status CallPython(absl::FunctionRef<void()> work);

// Fails once the interpreter is exiting, which waits for CallPython. Work that
// goes through many rows asks between them.
absl::Status CheckNotExiting();

// Whether this thread is inside CallPython.
bool InsidePythonCall();

// A reference that any thread may copy and drop, without the GIL.
using SharedObject = std::shared_ptr<PyObject>;
SharedObject Share(nb::object object);

// Waits for the calls of CallPython that are running, and refuses later ones.
// The interpreter would kill a thread that asked for the GIL after its exit
// handlers, and the process with it.
void PrepareForExit();

}  // namespace isofeed::python

#endif  // ISOFEED_SRC_PYTHON_INTERPRETER_H_
