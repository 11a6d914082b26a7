// Checkpoints and checksum logs.

#include "src/c/objects.h"

using isofeed::c::Call;
using isofeed::c::Give;

isofeed_error* isofeed_checkpoint_read(const char* path,
                                       isofeed_checkpoint** checkpoint) {
  return Call(
      __func__, {ISOFEED_REQUIRED(path), ISOFEED_REQUIRED(checkpoint)},
      [&] { return Give(isofeed::Checkpoint::Read(path), checkpoint); });
}

isofeed_error* isofeed_checkpoint_write(const isofeed_checkpoint* checkpoint,
                                        const char* path) {
  return Call(__func__, {ISOFEED_REQUIRED(checkpoint), ISOFEED_REQUIRED(path)},
              [&] { return checkpoint->value.Write(path); });
}

const void* isofeed_checkpoint_bytes(const isofeed_checkpoint* checkpoint,
                                     size_t* size) {
  *size = checkpoint->bytes.size();
  return checkpoint->bytes.data();
}

isofeed_error* isofeed_checkpoint_from_bytes(const void* bytes, size_t size,
                                             isofeed_checkpoint** checkpoint) {
  return Call(__func__, {ISOFEED_REQUIRED(bytes), ISOFEED_REQUIRED(checkpoint)},
              [&] {
                return Give(isofeed::Checkpoint::FromBytes(
                                {static_cast<const char*>(bytes), size}),
                            checkpoint);
              });
}

uint64_t isofeed_checkpoint_steps(const isofeed_checkpoint* checkpoint) {
  return checkpoint->value.steps();
}

void isofeed_checkpoint_free(isofeed_checkpoint* checkpoint) {
  delete checkpoint;
}

isofeed_error* isofeed_checksum_log_open(const char* path,
                                         isofeed_iterator* iterator,
                                         isofeed_checksum_log** log) {
  return Call(__func__,
              {ISOFEED_REQUIRED(path), ISOFEED_REQUIRED(iterator),
               ISOFEED_REQUIRED(log)},
              [&] {
                return Give(isofeed::ChecksumLog::Open(path, iterator->value),
                            log);
              });
}

isofeed_error* isofeed_checksum_log_add(isofeed_checksum_log* log,
                                        const isofeed_batch* batch) {
  return Call(__func__, {ISOFEED_REQUIRED(log), ISOFEED_REQUIRED(batch)},
              [&] { return log->value.Add(*batch->value); });
}

void isofeed_checksum_log_free(isofeed_checksum_log* log) { delete log; }
