#ifndef ISOFEED_SRC_FORMATS_OPEN_H_
#define ISOFEED_SRC_FORMATS_OPEN_H_

#include <memory>

#include "absl/status/statusor.h"
#include "isofeed/proto/files.pb.h"
#include "src/load/record_source.h"

namespace isofeed::internal {

absl::StatusOr<std::shared_ptr<const RecordSource>> OpenFiles(
    const proto::Files& spec);

absl::StatusOr<std::shared_ptr<const RecordSource>> OpenTokens(
    const proto::Tokens& spec);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_OPEN_H_
