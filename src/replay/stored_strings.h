#ifndef ISOFEED_SRC_REPLAY_STORED_STRINGS_H_
#define ISOFEED_SRC_REPLAY_STORED_STRINGS_H_

// Protocol Buffers writes a string field that is not UTF-8, and then refuses to
// read the message. A path or a name may hold any bytes, so these functions
// store such a string in an escaped form, which docs/storage.md describes.

#include <string>

#include "google/protobuf/message.h"

namespace isofeed::internal {

void AppendStored(const google::protobuf::Message& message, std::string& bytes);

// Returns false if `bytes` is not such a message.
bool ParseStored(const std::string& bytes, google::protobuf::Message& message);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_STORED_STRINGS_H_
