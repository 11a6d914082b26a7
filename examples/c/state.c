#define _POSIX_C_SOURCE 200809L

#include "state.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "model.h"

enum { kLongestPath = 4096, kMostCheckpointBytes = 1 << 20 };

static isofeed_error* FileError(const char* path, const char* problem) {
  char message[2 * kLongestPath];
  snprintf(message, sizeof(message), "%s: %s", path, problem);
  return isofeed_error_new(ISOFEED_FAILED_PRECONDITION, message);
}

isofeed_error* LoadState(const char* path, float* weights,
                         isofeed_checkpoint** checkpoint) {
  static char bytes[kMostCheckpointBytes];
  FILE* file = fopen(path, "rb");
  if (file == NULL)
    return errno == ENOENT ? NULL : FileError(path, strerror(errno));
  const size_t count = fread(weights, sizeof(float), kWeights, file);
  const size_t size = fread(bytes, 1, sizeof(bytes), file);
  fclose(file);
  if (count != kWeights)
    return FileError(path, "it is not a saved state; name another file");
  return isofeed_checkpoint_from_bytes(bytes, size, checkpoint);
}

isofeed_error* SaveState(const char* path, const float* weights,
                         const isofeed_checkpoint* checkpoint) {
  char temporary[kLongestPath];
  snprintf(temporary, sizeof(temporary), "%s.new", path);
  FILE* file = fopen(temporary, "wb");
  if (file == NULL) return FileError(temporary, strerror(errno));
  size_t size = 0;
  const void* bytes = isofeed_checkpoint_bytes(checkpoint, &size);
  const bool written =
      fwrite(weights, sizeof(float), kWeights, file) == kWeights &&
      fwrite(bytes, 1, size, file) == size && fflush(file) == 0 &&
      fsync(fileno(file)) == 0;
  if (fclose(file) != 0 || !written || rename(temporary, path) != 0)
    return FileError(path, strerror(errno));
  return NULL;
}
