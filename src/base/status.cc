#include "src/base/status.h"

#include <cxxabi.h>

#include <exception>
#include <new>
#include <stdexcept>

namespace isofeed::internal {

absl::Status CurrentException() {
  try {
    throw;
#ifdef __GLIBCXX__
  } catch (const abi::__forced_unwind&) {
    throw;  // The thread is exiting, which must not be stopped.
#endif
  } catch (const StatusException& exception) {
    return exception.status;
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError(kOutOfMemory);
  } catch (const std::invalid_argument& exception) {
    return absl::InvalidArgumentError(exception.what());
  } catch (const std::exception& exception) {
    return absl::UnknownError(exception.what());
  } catch (...) {
    return absl::UnknownError("threw something that is not a std::exception");
  }
}

}  // namespace isofeed::internal
