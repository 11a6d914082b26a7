#ifndef ISOFEED_SRC_PYTHON_INTERPRETER_H_
#define ISOFEED_SRC_PYTHON_INTERPRETER_H_

// Living with the interpreter: its lock, its signals and its exit.

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace isofeed::python {

namespace nb = nanobind;

// The longest that a wait goes without looking for Ctrl-C.
inline constexpr double kPollSeconds = 0.05;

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

// Runs `work` on a new thread, so that Ctrl-C can end the wait for it. It then
// goes on alone, so it must own all that it uses.
void RunInterruptibly(std::function<void()> work);

// The same, for work that returns a Status or a StatusOr.
template <typename Work>
auto Interruptibly(Work work) {
  const auto result = std::make_shared<std::optional<decltype(work())>>();
  RunInterruptibly([result, work = std::move(work)] { *result = work(); });
  return Check(std::move(**result));
}

// Runs `work` with the GIL, from any thread. A Python exception becomes the
// status. Once the interpreter is exiting, it fails without running.
absl::Status CallPython(absl::FunctionRef<void()> work);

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
