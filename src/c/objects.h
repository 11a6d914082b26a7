// What the C API's opaque objects hold, and how its calls report errors.

#ifndef ISOFEED_SRC_C_OBJECTS_H_
#define ISOFEED_SRC_C_OBJECTS_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>

#include "isofeed/c.h"
#include "isofeed/isofeed.h"
#include "src/base/status.h"

struct isofeed_error {
  int32_t code;
  std::string message;
};

struct isofeed_bindings {
  isofeed::Bindings value;
};

struct isofeed_dataset {
  isofeed::Dataset value;
};

struct isofeed_options {
  isofeed::IterateOptions value;
};

struct isofeed_iterator {
  isofeed::Iterator value;
};

struct isofeed_batch {
  // Tensors that are lent through DLPack share it.
  std::shared_ptr<const isofeed::Batch> value;
};

struct isofeed_checkpoint {
  isofeed::Checkpoint value;
  std::string bytes = value.ToBytes();
};

struct isofeed_checksum_log {
  isofeed::ChecksumLog value;
};

namespace isofeed::c {

// Null if the status is OK.
isofeed_error* ToError(const absl::Status& status) noexcept;
// The exception that is being handled.
isofeed_error* CurrentError() noexcept;
// Takes over what a callback has returned.
absl::Status FromError(isofeed_error* error);

// A pointer that a function cannot do without.
struct Required {
  const char* name;
  bool given;
};
#define ISOFEED_REQUIRED(argument) \
  ::isofeed::c::Required { #argument, (argument) != nullptr }

// Runs the body of the C function `function`, which returns a status or throws.
template <typename Body>
isofeed_error* Call(const char* function,
                    std::initializer_list<Required> arguments,
                    const Body& body) noexcept {
  try {
    for (const Required& argument : arguments) {
      if (!argument.given)
        return ToError(internal::Invalid(function, ": `", argument.name,
                                         "` is NULL; give a value"));
    }
    return ToError(body());
  } catch (...) {
    return CurrentError();
  }
}

// Gives the caller a new object that holds the result, if there is one.
template <typename Object, typename Value>
absl::Status Give(absl::StatusOr<Value> result, Object** object) {
  if (!result.ok()) return result.status();
  *object = new Object{*std::move(result)};
  return absl::OkStatus();
}

absl::StatusOr<DType> DTypeFromC(int32_t dtype);

inline isofeed_tally TallyToC(const Tally& tally) {
  return {tally.elements,
          tally.masked,
          {tally.order.high, tally.order.low},
          {tally.content.high, tally.content.low}};
}

}  // namespace isofeed::c

#endif  // ISOFEED_SRC_C_OBJECTS_H_
