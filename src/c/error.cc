// Errors, as they cross between C and C++.

#include <new>
#include <stdexcept>

#include "src/c/objects.h"

namespace isofeed::c {

namespace {

// Stands in when there is no memory for an error. It is never freed.
isofeed_error no_memory_error = {ISOFEED_RESOURCE_EXHAUSTED, "out of memory"};

isofeed_error* NewError(int32_t code, absl::string_view message) noexcept {
  try {
    return new isofeed_error{code, std::string(message)};
  } catch (const std::bad_alloc&) {
    return &no_memory_error;
  }
}

}  // namespace

isofeed_error* ToError(const absl::Status& status) noexcept {
  if (status.ok()) return nullptr;
  return NewError(static_cast<int32_t>(status.code()), status.message());
}

isofeed_error* CurrentError() noexcept {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return &no_memory_error;
  } catch (const internal::StatusException& error) {
    return ToError(error.status);
  } catch (const std::logic_error& error) {
    // The C++ API throws these for a wrong name, number or type.
    return NewError(ISOFEED_INVALID_ARGUMENT, error.what());
  } catch (const std::exception& error) {
    return NewError(ISOFEED_UNKNOWN, error.what());
  } catch (...) {
    return NewError(ISOFEED_UNKNOWN, "an exception of an unknown type");
  }
}

absl::Status FromError(isofeed_error* error) {
  if (error == nullptr) return absl::OkStatus();
  const std::unique_ptr<isofeed_error, void (*)(isofeed_error*)> owned(
      error, isofeed_error_free);
  return {static_cast<absl::StatusCode>(error->code), error->message};
}

absl::StatusOr<DType> DTypeFromC(int32_t dtype) {
  static_assert(ISOFEED_BOOL == static_cast<int>(DType::kBool) &&
                ISOFEED_FLOAT64 == static_cast<int>(DType::kFloat64));
  if (dtype < ISOFEED_BOOL || dtype > ISOFEED_FLOAT64)
    return internal::Invalid("the dtype is ", dtype,
                             "; use a constant such as ISOFEED_FLOAT32");
  return static_cast<DType>(dtype);
}

}  // namespace isofeed::c

isofeed_error* isofeed_error_new(int32_t code, const char* message) {
  // Abseil's 0 means success, which would hide the error.
  const bool known =
      code > 0 && code <= static_cast<int>(absl::StatusCode::kUnauthenticated);
  return isofeed::c::NewError(known ? code : ISOFEED_UNKNOWN,
                              message == nullptr ? "" : message);
}

int32_t isofeed_error_code(const isofeed_error* error) { return error->code; }

const char* isofeed_error_message(const isofeed_error* error) {
  return error->message.c_str();
}

void isofeed_error_free(isofeed_error* error) {
  if (error != &isofeed::c::no_memory_error) delete error;
}
