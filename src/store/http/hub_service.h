#ifndef ISOFEED_SRC_STORE_HTTP_HUB_SERVICE_H_
#define ISOFEED_SRC_STORE_HTTP_HUB_SERVICE_H_

// Requests to the Hugging Face Hub. It allows only a few thousand in five
// minutes, so a branch's commit and a file's address are asked for once.

#include <string>

#include "absl/status/statusor.h"
#include "src/store/http/message.h"

namespace isofeed::internal::http {

// The parts of "hf://datasets/owner/name@revision/path".
struct HubPath {
  // Such as "https://huggingface.co/api/datasets/owner/name".
  std::string ApiUrl() const;

  std::string endpoint;
  // "datasets", "models" or "spaces".
  std::string kind;
  std::string repository;
  std::string revision;
  // Inside the repository. It is empty for the top.
  std::string file;
};
absl::StatusOr<HubPath> ParseHubPath(const std::string& path);

// Adds the token if the URL is the Hub's own, and renews one that is refused.
absl::StatusOr<Reply> SendToHub(const HubPath& place, const std::string& name,
                                const Request& request);

// What may be done about a reply that refuses a request.
std::string FixForHubRefusal(const Reply& reply);

struct PinnedCommit {
  std::string commit;
  // Whether this process has seen the revision at another commit before.
  bool has_moved = false;
};
// The revision's commit. It is looked up anew only when a source is opened.
absl::StatusOr<PinnedCommit> CommitOf(const HubPath& place,
                                      const std::string& name);

// The URL that holds a file's bytes, which may be signed. `expired` is one that
// an earlier call gave and that no longer works, or empty.
absl::StatusOr<std::string> AddressOfBytes(const HubPath& place,
                                           const std::string& commit,
                                           const std::string& name,
                                           const std::string& expired);

}  // namespace isofeed::internal::http

#endif  // ISOFEED_SRC_STORE_HTTP_HUB_SERVICE_H_
