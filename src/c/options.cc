// How to run a dataset. isofeed_iterate checks the values.

#include "src/c/objects.h"

using isofeed::c::Call;

isofeed_error* isofeed_options_new(isofeed_options** options) {
  return Call(__func__, {ISOFEED_REQUIRED(options)}, [&] {
    *options = new isofeed_options;
    return absl::OkStatus();
  });
}

void isofeed_options_free(isofeed_options* options) { delete options; }

void isofeed_options_set_seed(isofeed_options* options, uint64_t seed) {
  options->value.seed = seed;
}

void isofeed_options_set_replica(isofeed_options* options, int32_t index,
                                 int32_t count) {
  options->value.replica = {index, count};
}

void isofeed_options_set_peer(isofeed_options* options, int32_t index,
                              int32_t count) {
  options->value.peer = {index, count};
}

void isofeed_options_set_device(isofeed_options* options, int32_t cuda_index,
                                CUstream_st* stream) {
  options->value.device = isofeed::Cuda(cuda_index, stream);
}

void isofeed_options_set_decode_on(isofeed_options* options, int32_t where) {
  options->value.decode_on = static_cast<isofeed::DecodeOn>(where);
}

void isofeed_options_set_resident_bytes(isofeed_options* options,
                                        uint64_t bytes) {
  options->value.resident_bytes = bytes;
}

void isofeed_options_set_pinned_source_bytes(isofeed_options* options,
                                             uint64_t bytes) {
  options->value.pinned_source_bytes = bytes;
}

void isofeed_options_set_threads(isofeed_options* options, int32_t threads) {
  options->value.threads = threads;
}

void isofeed_options_set_prefetch(isofeed_options* options, int32_t depth) {
  options->value.prefetch = depth;
}

void isofeed_options_set_grow_ring(isofeed_options* options, bool grow) {
  options->value.grow_ring = grow;
}

void isofeed_options_set_first_epoch(isofeed_options* options, uint64_t epoch) {
  options->value.first_epoch = epoch;
}

void isofeed_options_set_epochs(isofeed_options* options, uint64_t epochs) {
  options->value.epochs = epochs;
}

void isofeed_options_set_start_step(isofeed_options* options, uint64_t step) {
  options->value.start_step = step;
}

void isofeed_options_set_steps(isofeed_options* options, uint64_t steps) {
  options->value.steps = steps;
}

void isofeed_options_set_checksums(isofeed_options* options,
                                   int32_t checksums) {
  options->value.checksums = static_cast<isofeed::Checksums>(checksums);
}

void isofeed_options_set_time_stages(isofeed_options* options, bool measure) {
  options->value.time_stages = measure;
}

void isofeed_options_set_resume(isofeed_options* options,
                                const isofeed_checkpoint* checkpoint) {
  options->value.resume =
      checkpoint == nullptr ? std::nullopt : std::optional(checkpoint->value);
}

isofeed_error* isofeed_options_set_record_to(isofeed_options* options,
                                             const char* path) {
  return Call(__func__, {ISOFEED_REQUIRED(options), ISOFEED_REQUIRED(path)},
              [&] {
                options->value.record_to = path;
                return absl::OkStatus();
              });
}

isofeed_error* isofeed_options_set_replay(isofeed_options* options,
                                          const char* path) {
  return Call(__func__, {ISOFEED_REQUIRED(options), ISOFEED_REQUIRED(path)},
              [&]() -> absl::Status {
                ISOFEED_ASSIGN_OR_RETURN(options->value.replay,
                                         isofeed::Recording::Open(path));
                return absl::OkStatus();
              });
}

isofeed_error* isofeed_options_skip_steps(isofeed_options* options,
                                          uint64_t epoch, uint64_t begin,
                                          uint64_t end) {
  return Call(__func__, {ISOFEED_REQUIRED(options)}, [&] {
    options->value.skipped_steps.push_back({epoch, begin, end});
    return absl::OkStatus();
  });
}

isofeed_error* isofeed_options_mask_record(isofeed_options* options,
                                           const char* source,
                                           uint64_t record) {
  return Call(__func__, {ISOFEED_REQUIRED(options), ISOFEED_REQUIRED(source)},
              [&] {
                options->value.masked_records.push_back({source, record});
                return absl::OkStatus();
              });
}
