#ifndef ISOFEED_SRC_BASE_REPLICA_PATH_H_
#define ISOFEED_SRC_BASE_REPLICA_PATH_H_

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "isofeed/sharding/replica.h"

namespace isofeed::internal {

// Lets all the processes of a job be given one path for their own files.
inline std::string PathFor(const std::string& pattern, Replica replica,
                           Peer peer = {}) {
  return absl::StrReplaceAll(
      pattern,
      {{"{replica}",
        replica.index == kAllReplicas ? "all" : absl::StrCat(replica.index)},
       {"{peer}", absl::StrCat(peer.index)}});
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_REPLICA_PATH_H_
