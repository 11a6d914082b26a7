#ifndef ISOFEED_SRC_STORE_HTTP_FILE_SYSTEMS_H_
#define ISOFEED_SRC_STORE_HTTP_FILE_SYSTEMS_H_

#include "src/store/file_system.h"

namespace isofeed::internal::http {

// s3://bucket/key, on AWS or on any store that speaks its protocol.
FileSystem& S3FileSystem();

// gs://bucket/key
FileSystem& GcsFileSystem();

// hf://datasets/owner/name@revision/path
FileSystem& HubFileSystem();

// http:// and https://
FileSystem& WebFileSystem();

}  // namespace isofeed::internal::http

#endif  // ISOFEED_SRC_STORE_HTTP_FILE_SYSTEMS_H_
