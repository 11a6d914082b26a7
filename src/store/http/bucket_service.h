#ifndef ISOFEED_SRC_STORE_HTTP_BUCKET_SERVICE_H_
#define ISOFEED_SRC_STORE_HTTP_BUCKET_SERVICE_H_

// S3 and Google Cloud Storage speak one protocol of buckets, keys and XML. They
// differ in their addresses, their credentials and their names for a version.

#include <functional>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "src/store/http/message.h"
#include "src/store/http/secret_cache.h"

namespace isofeed::internal::http {

// A request, short of its URL and credentials.
struct BucketCall {
  // Such as "s3://bucket/key".
  std::string path;
  // What errors call it, if that is not `path`.
  std::string name = {};
  // Whether it is about the path's bucket, and not its object.
  bool to_bucket = false;
  std::map<std::string, std::string> query = {};
  Request request = {};
  // As Call::judge, for successful replies.
  std::function<absl::Status(const Reply&)> judge = {};
};

struct BucketAndKey {
  std::string bucket;
  std::string key;
};
BucketAndKey SplitBucketPath(const std::string& path);

// Where a bucket is, and who asks for it.
struct BucketAccess {
  // With no slash at the end.
  std::string url;
  SecretSource credentials;
  // Empty if the service takes a bearer token.
  std::string aws_region;
};

struct BucketService {
  absl::StatusOr<BucketAccess> (*access)(const std::string& bucket);
  // Where a reply and a listing have an object's tag.
  const char* tag_header;
  const char* tag_element;
  // The header that makes a request fail unless the object has this tag.
  std::string (*condition)(const std::string& tag);
  // What to do for credentials when there are none.
  const char* how_to_log_in;
  // The rights that reading takes.
  const char* rights;
};

const BucketService& S3Service();
const BucketService& GcsService();

// Renews credentials that are refused, and finds a bucket's region.
absl::StatusOr<Reply> SendToBucket(const BucketService& service,
                                   const BucketCall& call);

// What may be done about a reply that refuses a request for this path.
std::string FixForRefusal(const BucketService& service, const std::string& path,
                          const Reply& reply);

}  // namespace isofeed::internal::http

#endif  // ISOFEED_SRC_STORE_HTTP_BUCKET_SERVICE_H_
