#include "src/store/fetch/fetch_settings.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/numbers.h"
#include "src/base/machine.h"
#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/store/cache_folder.h"
#include "src/store/file_system.h"

namespace isofeed::internal {

namespace {

// Leaves `value` as it is if the variable is not set.
absl::Status ReadFetchVariable(const char* name, uint64_t least, uint64_t most,
                               uint64_t& value) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return absl::OkStatus();
  if (absl::SimpleAtoi(text, &value) && value >= least && value <= most)
    return absl::OkStatus();
  return Invalid(name, " is \"", text, "\"; give a whole number from ", least,
                 " to ", most, " with no unit, or unset it");
}

// A cache that filled its disk would break the job's own checkpoints.
uint64_t DefaultDiskCacheBytes(const std::string& folder) {
  constexpr uint64_t kMostBytes = uint64_t{64} << 30;
  std::error_code error;
  const std::filesystem::space_info space =
      std::filesystem::space(folder, error);
  return error ? 0
               : std::min<uint64_t>(
                     {kMostBytes, space.capacity / 10, space.available / 2});
}

}  // namespace

absl::StatusOr<FetchSettings> FetchSettingsFromEnvironment() {
  constexpr uint64_t kLargest = uint64_t{1} << 50;
  FetchSettings settings;
  settings.requests = DefaultRequestsInFlight();
  settings.ahead_bytes = std::min(settings.ahead_bytes, AvailableMemory() / 64);
  const std::string cache = ChooseCacheFolder("").value_or("");
  const bool has_disk = !cache.empty() && !HasKnownScheme(cache);
  if (has_disk) {
    settings.folder = JoinPath(cache, "fetched");
    settings.disk_bytes = DefaultDiskCacheBytes(cache);
  }
  ISOFEED_RETURN_IF_ERROR(
      ReadFetchVariable("ISOFEED_FETCH_REQUESTS", 1, 1024, settings.requests));
  ISOFEED_RETURN_IF_ERROR(ReadFetchVariable(
      "ISOFEED_FETCH_AHEAD_BYTES", 1 << 20, kLargest, settings.ahead_bytes));
  ISOFEED_RETURN_IF_ERROR(ReadFetchVariable("ISOFEED_FETCH_CACHE_BYTES", 0,
                                            kLargest, settings.disk_bytes));
  if (!has_disk) settings.disk_bytes = 0;
  return settings;
}

}  // namespace isofeed::internal
