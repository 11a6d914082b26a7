#ifndef ISOFEED_SRC_STORE_DERIVED_FILE_H_
#define ISOFEED_SRC_STORE_DERIVED_FILE_H_

// The layout of one derived file: its payload, a checksum for each block of the
// payload, and a trailer. docs/storage.md describes it.

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "src/store/bytes.h"
#include "src/store/file.h"

namespace isofeed::internal {

// A remote derived file up to this size is fetched whole, in one request.
inline constexpr uint64_t kWholeDerivedBytes = 256 << 10;

// Writes a derived file's payload to the sink.
using DerivedBuilder = std::function<absl::Status(const ByteSink&)>;

// Null unless the file at `path` is whole and was written under `stamp`. Its
// blocks are checked as they are read, and a damaged file is then removed, so
// that it is made again. `name` is for messages.
FilePtr OpenDerivedFile(const std::string& path, const Stamp& stamp,
                        const std::string& name);

// Sets `write_error` if the fault lay in writing, and not in `build`.
absl::Status WriteDerivedFile(const std::string& path, const Stamp& stamp,
                              const DerivedBuilder& build, bool& write_error);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_DERIVED_FILE_H_
