#ifndef ISOFEED_SRC_FORMATS_TOKENS_MEGATRON_H_
#define ISOFEED_SRC_FORMATS_TOKENS_MEGATRON_H_

#include "absl/status/statusor.h"
#include "src/formats/format.h"

namespace isofeed::internal {

// Pairs of NAME.idx and NAME.bin, in which each document is a record.
Format MegatronFormat();

absl::StatusOr<RecordFilePtr> OpenMegatronDocuments(const FilePtr& idx,
                                                    const FilePtr& bin,
                                                    OpenContext& context);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TOKENS_MEGATRON_H_
