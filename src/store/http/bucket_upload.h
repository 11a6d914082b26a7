#ifndef ISOFEED_SRC_STORE_HTTP_BUCKET_UPLOAD_H_
#define ISOFEED_SRC_STORE_HTTP_BUCKET_UPLOAD_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "src/store/file_system.h"
#include "src/store/http/bucket_service.h"

namespace isofeed::internal::http {

// The bytes wait in a nameless file in TMPDIR until Commit uploads them: in one
// request, or in parts if there are more than `part_bytes`.
absl::StatusOr<std::unique_ptr<WritableFile>> StartUpload(
    const BucketService& service, const std::string& path,
    uint64_t part_bytes = 64 << 20);

}  // namespace isofeed::internal::http

#endif  // ISOFEED_SRC_STORE_HTTP_BUCKET_UPLOAD_H_
