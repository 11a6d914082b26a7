#ifndef ISOFEED_SRC_STORE_FETCH_FETCH_SETTINGS_H_
#define ISOFEED_SRC_STORE_FETCH_FETCH_SETTINGS_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace isofeed::internal {

// How a process fetches remote files. None of it changes a batch.
struct FetchSettings {
  // The most requests in flight.
  uint64_t requests = 128;
  // The fetched bytes that one iterator keeps in memory for its coming steps.
  uint64_t ahead_bytes = uint64_t{256} << 20;
  // The disk cache, and its limit. There is none if the limit is 0.
  std::string folder = {};
  uint64_t disk_bytes = 0;
};

// The defaults for this machine, as changed by the ISOFEED_FETCH_ variables.
absl::StatusOr<FetchSettings> FetchSettingsFromEnvironment();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_FETCH_FETCH_SETTINGS_H_
