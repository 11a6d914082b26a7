/* isofeed's C API. Link it with `pkg-config --cflags --libs isofeed`.
 *
 * The ABI is stable: a program that was built against one release runs with
 * every later one. Releases add functions and constants, and change none. The
 * structs that are defined here never grow.
 *
 * Conventions:
 *
 * - A function that can fail returns an isofeed_error, which the caller frees,
 *   or NULL on success. It writes its results only on success. No exception
 *   leaves a function, and a callback must not throw or longjmp.
 * - An object that a function gives you is yours to free, in any order. The
 *   free functions take NULL. A function that cannot fail needs valid objects.
 * - Strings end with NUL, and are copied. One that an object returns lives as
 *   long as that object.
 * - Any thread may use a dataset, a checkpoint or a batch at any time. Use each
 *   other object from one thread at a time.
 * - Callbacks get the `context` that they were given with.
 *
 * Names follow the C++ API, whose headers and docs describe them in full. */

#ifndef ISOFEED_C_H_
#define ISOFEED_C_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct isofeed_error isofeed_error;
typedef struct isofeed_bindings isofeed_bindings;
typedef struct isofeed_row isofeed_row;
typedef struct isofeed_row_writer isofeed_row_writer;
typedef struct isofeed_rng isofeed_rng;
typedef struct isofeed_dataset isofeed_dataset;
typedef struct isofeed_options isofeed_options;
typedef struct isofeed_iterator isofeed_iterator;
typedef struct isofeed_batch isofeed_batch;
typedef struct isofeed_checkpoint isofeed_checkpoint;
typedef struct isofeed_checksum_log isofeed_checksum_log;

/* CUDA's and DLPack's own headers define these. The first is what cudaStream_t
 * points to. */
struct CUstream_st;
struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* A count that means "without end". */
#define ISOFEED_ENDLESS UINT64_MAX
/* The first extent of a shape whose length differs from row to row. */
#define ISOFEED_VARIABLE (-1)

/* Errors. */

/* Error codes. They are the numbers of absl::StatusCode, and an error may also
 * have a code of that set that is not listed here. */
enum {
  ISOFEED_UNKNOWN = 2,
  ISOFEED_INVALID_ARGUMENT = 3,
  ISOFEED_NOT_FOUND = 5,
  ISOFEED_RESOURCE_EXHAUSTED = 8,
  ISOFEED_FAILED_PRECONDITION = 9,
  /* From a callback, this marks a bad record, which a spec may mask. */
  ISOFEED_DATA_LOSS = 15
};

/* Makes an error for a callback to return. The library frees an error that a
 * callback returns. This function never returns NULL. */
isofeed_error* isofeed_error_new(int32_t code, const char* message);
int32_t isofeed_error_code(const isofeed_error* error);
const char* isofeed_error_message(const isofeed_error* error);
void isofeed_error_free(isofeed_error* error);

/* The process. */

/* Such as "1.2.3". */
const char* isofeed_version(void);
int32_t isofeed_cuda_device_count(void);
/* Reads the variables of torchrun, mpirun or srun. Without a launcher, the
 * process is replica 0 of 1. */
isofeed_error* isofeed_discover_launch(int32_t* replica, int32_t* replicas,
                                       int32_t* local_rank);

enum { ISOFEED_LOG_INFO = 0, ISOFEED_LOG_WARNING = 1 };

/* A log sink gets the library's messages, and a progress callback gets the
 * progress of its passes over the data, in place of standard error. Setting
 * NULL restores the default. Both are called from the library's threads, one
 * call at a time, and must not call into isofeed. `unit` says what `done` and
 * `total` count: "bytes" or "records". */
typedef void (*isofeed_log_function)(void* context, int32_t level,
                                     const char* message);
typedef void (*isofeed_progress_function)(void* context, const char* activity,
                                          const char* unit, uint64_t done,
                                          uint64_t total);
isofeed_error* isofeed_set_log_sink(isofeed_log_function sink, void* context);
isofeed_error* isofeed_set_progress_callback(isofeed_progress_function callback,
                                             void* context);

/* Features. */

enum {
  ISOFEED_BOOL = 1,
  ISOFEED_UINT8 = 2,
  ISOFEED_INT8 = 3,
  ISOFEED_UINT16 = 4,
  ISOFEED_INT16 = 5,
  ISOFEED_UINT32 = 6,
  ISOFEED_INT32 = 7,
  ISOFEED_UINT64 = 8,
  ISOFEED_INT64 = 9,
  ISOFEED_FLOAT16 = 10,
  ISOFEED_BFLOAT16 = 11,
  ISOFEED_FLOAT32 = 12,
  ISOFEED_FLOAT64 = 13
};

/* One named value of each row. A scalar has the rank 0. */
typedef struct isofeed_feature {
  const char* name;
  int32_t dtype;
  int32_t rank;
  const int64_t* shape;
} isofeed_feature;

/* Your own sources, maps and predicates, which a spec refers to by name.
 *
 * Their functions run on many threads at once, and must depend only on their
 * arguments. The rows and the isofeed_rng that a function gets are valid until
 * it returns. `release` may be NULL. Otherwise it is called once, on any
 * thread, when nothing uses `context` any more, or when the
 * isofeed_bindings_add call fails. */

typedef isofeed_error* (*isofeed_read_function)(void* context, uint64_t record,
                                                isofeed_row_writer* out);
typedef isofeed_error* (*isofeed_map_function)(void* context,
                                               const isofeed_row* in,
                                               isofeed_row_writer* out,
                                               isofeed_rng* rng);
typedef isofeed_error* (*isofeed_predicate_function)(void* context,
                                                     const isofeed_row* row,
                                                     bool* keep);
typedef void (*isofeed_release_function)(void* context);

isofeed_error* isofeed_bindings_new(isofeed_bindings** bindings);
void isofeed_bindings_free(isofeed_bindings* bindings);
/* Supplies the source of `custom_source { name: ... }`, which has `records`
 * records. `version` is NULL, or any text that changes when the data does. */
isofeed_error* isofeed_bindings_add_source(
    isofeed_bindings* bindings, const char* name,
    const isofeed_feature* features, size_t feature_count, uint64_t records,
    const char* version, isofeed_read_function read, void* context,
    isofeed_release_function release);
/* Adds an array in memory as one feature of the custom_source that is named
 * `source`. The array is not copied, so it must stay alive and unchanged as
 * long as the dataset, its iterators and its batches live. */
isofeed_error* isofeed_bindings_add_array(isofeed_bindings* bindings,
                                          const char* source,
                                          const isofeed_feature* feature,
                                          const void* data, size_t size_bytes);
/* Supplies the function of `map { name: ... }`. The spec declares its inputs
 * and outputs. */
isofeed_error* isofeed_bindings_add_map(isofeed_bindings* bindings,
                                        const char* name,
                                        isofeed_map_function map, void* context,
                                        isofeed_release_function release);
/* Supplies the function of `filter { predicate: ... }`. */
isofeed_error* isofeed_bindings_add_predicate(
    isofeed_bindings* bindings, const char* name,
    isofeed_predicate_function predicate, void* context,
    isofeed_release_function release);

/* Gives a feature's values, and sets `count` to their number. Rows number their
 * features from 0, as the stage or the source declared them. `dtype` must be
 * the feature's. */
isofeed_error* isofeed_row_read(const isofeed_row* row, size_t feature,
                                int32_t dtype, const void** values,
                                size_t* count);
/* Gives zeroed room for a feature's values. Every feature must be written.
 * `length` is the first extent if that varies, and else ISOFEED_VARIABLE. */
isofeed_error* isofeed_row_write(isofeed_row_writer* row, size_t feature,
                                 int32_t dtype, int64_t length, void** values,
                                 size_t* count);

/* A map's random draws. They follow from the seed, the map's name, the row's
 * records and the epoch. */
uint64_t isofeed_rng_bits64(isofeed_rng* rng);
uint64_t isofeed_rng_below(isofeed_rng* rng, uint64_t bound);
double isofeed_rng_uniform(isofeed_rng* rng, double low, double high);
double isofeed_rng_normal(isofeed_rng* rng, double mean, double stddev);

/* Datasets. `bindings` may be NULL, and may be freed after the call. */

isofeed_error* isofeed_load_spec(const char* path,
                                 const isofeed_bindings* bindings,
                                 isofeed_dataset** dataset);
isofeed_error* isofeed_parse_spec(const char* text,
                                  const isofeed_bindings* bindings,
                                  isofeed_dataset** dataset);
/* The pipeline that a recording was made with. `data_root` is NULL, or the
 * folder that its files have moved to. */
isofeed_error* isofeed_load_recorded_dataset(const char* path,
                                             const isofeed_bindings* bindings,
                                             const char* data_root,
                                             isofeed_dataset** dataset);
void isofeed_dataset_free(isofeed_dataset* dataset);
/* Does the passes over the data ahead of a job, and stores their results; see
 * docs/prepare.md. This process is number `task`, counted from 0, of `tasks`.
 * It does its own share, and then whatever the others have left, unless
 * `own_share_only` is true, as it should be in a job array. `complete` may be
 * NULL. It is set to false if work is left for other tasks. */
isofeed_error* isofeed_dataset_prepare(const isofeed_dataset* dataset,
                                       int32_t task, int32_t tasks,
                                       bool own_share_only, bool* complete);
/* Sets `steps` to ISOFEED_ENDLESS if the epoch never ends. */
isofeed_error* isofeed_dataset_steps_in_epoch(const isofeed_dataset* dataset,
                                              uint64_t epoch, uint64_t* steps);

/* How to run a dataset. The default is epoch 0, for replica 0 of 1, on the
 * host, with the order checksum. isofeed_iterate checks the values. */

enum {
  ISOFEED_CHECKSUMS_NONE = 0,
  ISOFEED_CHECKSUMS_ORDER = 1,
  ISOFEED_CHECKSUMS_ORDER_AND_CONTENT = 2
};
enum {
  ISOFEED_DECODE_ON_AUTO = 0,
  ISOFEED_DECODE_ON_CPU = 1,
  ISOFEED_DECODE_ON_GPU = 2
};

isofeed_error* isofeed_options_new(isofeed_options** options);
void isofeed_options_free(isofeed_options* options);
void isofeed_options_set_seed(isofeed_options* options, uint64_t seed);
void isofeed_options_set_replica(isofeed_options* options, int32_t index,
                                 int32_t count);
/* For a replica that several processes feed, as under tensor parallelism. */
void isofeed_options_set_peer(isofeed_options* options, int32_t index,
                              int32_t count);
/* Sends the batches to a GPU. `stream` is the one that will read them, and must
 * outlive them. NULL is the legacy default stream. */
void isofeed_options_set_device(isofeed_options* options, int32_t cuda_index,
                                struct CUstream_st* stream);
void isofeed_options_set_decode_on(isofeed_options* options, int32_t where);
void isofeed_options_set_resident_bytes(isofeed_options* options,
                                        uint64_t bytes);
void isofeed_options_set_pinned_source_bytes(isofeed_options* options,
                                             uint64_t bytes);
void isofeed_options_set_threads(isofeed_options* options, int32_t threads);
void isofeed_options_set_prefetch(isofeed_options* options, int32_t depth);
/* Lets you hold any number of batches at once. */
void isofeed_options_set_grow_ring(isofeed_options* options, bool grow);
/* The next four bound the whole job, so give a resumed run the same values as
 * the first run. */
void isofeed_options_set_first_epoch(isofeed_options* options, uint64_t epoch);
void isofeed_options_set_epochs(isofeed_options* options, uint64_t epochs);
void isofeed_options_set_start_step(isofeed_options* options, uint64_t step);
void isofeed_options_set_steps(isofeed_options* options, uint64_t steps);
void isofeed_options_set_checksums(isofeed_options* options, int32_t checksums);
void isofeed_options_set_time_stages(isofeed_options* options, bool measure);
/* The checkpoint may be freed after the call. NULL starts afresh. */
void isofeed_options_set_resume(isofeed_options* options,
                                const isofeed_checkpoint* checkpoint);
/* Records the order of the run in this file. In the path, "{replica}" stands
 * for the replica's number. */
isofeed_error* isofeed_options_set_record_to(isofeed_options* options,
                                             const char* path);
/* Opens a recording, to take the order and the seed from. */
isofeed_error* isofeed_options_set_replay(isofeed_options* options,
                                          const char* path);
/* Leaves out the steps [begin, end) of an epoch. */
isofeed_error* isofeed_options_skip_steps(isofeed_options* options,
                                          uint64_t epoch, uint64_t begin,
                                          uint64_t end);
/* Masks a record's rows, without reading it. `source` is the source's name, and
 * may be "" if there is only one. */
isofeed_error* isofeed_options_mask_record(isofeed_options* options,
                                           const char* source, uint64_t record);

/* Iterating. */

/* The counts and checksums of the rows that were delivered. `elements` counts
 * the rows, and `masked` those of them that were masked. To combine replicas,
 * add each field with wrapping, as one all-reduce of six uint64 does. The tool
 * prints a checksum as 32 hex digits, with word 0 first. */
typedef struct isofeed_tally {
  uint64_t elements;
  uint64_t masked;
  uint64_t order[2];
  uint64_t content[2];
} isofeed_tally;

/* `options` may be NULL, and may be freed after the call. */
isofeed_error* isofeed_iterate(const isofeed_dataset* dataset,
                               const isofeed_options* options,
                               isofeed_iterator** iterator);
/* Sets `batch` to NULL at the end of the data. The iterator has a limited
 * number of buffers, and this fails while your batches hold them all. So free
 * each batch when you are done with it, or call
 * isofeed_options_set_grow_ring. */
isofeed_error* isofeed_iterator_next(isofeed_iterator* iterator,
                                     isofeed_batch** batch);
/* A checkpoint of the steps so far. It also writes the recording to the disk,
 * so every replica that records should call it. `combined` is NULL, or the sum
 * of every replica's job tally, which the checkpoint then carries. */
isofeed_error* isofeed_iterator_save(isofeed_iterator* iterator,
                                     const isofeed_tally* combined,
                                     isofeed_checkpoint** checkpoint);
/* This replica's share of the whole job's tally. Replica 0 adds every replica's
 * steps from before the checkpoint that the run was resumed from. A checksum is
 * 0 if the checkpoint lacks it; to keep both, give `combined` when you save. */
isofeed_error* isofeed_iterator_job_tally(isofeed_iterator* iterator,
                                          isofeed_tally* tally);
/* Gives the seed, and hashes of the pipeline, of the data and of the steps to
 * deliver. All four must be equal on all replicas. */
isofeed_error* isofeed_iterator_fingerprint(isofeed_iterator* iterator,
                                            uint64_t fingerprint[4]);
/* Sets `steps` to how many the iterator has yet to deliver. Returns false if
 * the run never ends, or if the count depends on the order, as with packing. */
bool isofeed_iterator_steps_left(const isofeed_iterator* iterator,
                                 uint64_t* steps);
/* The name of source number `source`, or NULL if there is no such source. */
const char* isofeed_iterator_source_name(const isofeed_iterator* iterator,
                                         size_t source);
/* isofeed_iterator_stage_times calls `visit` with the time spent in each stage,
 * summed over all threads. It needs isofeed_options_set_time_stages. */
typedef void (*isofeed_stage_time_function)(void* context, const char* stage,
                                            double seconds);
isofeed_error* isofeed_iterator_stage_times(const isofeed_iterator* iterator,
                                            isofeed_stage_time_function visit,
                                            void* context);
/* Ends the run early, and completes its recording. isofeed_iterator_free does
 * so too, but can only log an error. */
isofeed_error* isofeed_iterator_close(isofeed_iterator* iterator);
/* Ends a run that has failed, and leaves its recording incomplete. */
isofeed_error* isofeed_iterator_abandon(isofeed_iterator* iterator);
void isofeed_iterator_free(isofeed_iterator* iterator);

/* Batches. A batch holds one replica's rows of a global batch. On a GPU, work
 * that is queued on the stream before the batch is freed sees its data, however
 * late that work runs. */

typedef struct isofeed_batch_info {
  uint64_t epoch;
  /* Counts from 0 in each epoch. */
  uint64_t step;
  /* Rows in each tensor, padding included. It may be 0. */
  uint64_t rows;
  /* The row of the global batch that is row 0 here. */
  uint64_t first_row;
  /* Rows of the global batch, without padding: what to divide a loss by. */
  uint64_t global_rows;
  uint64_t feature_count;
  isofeed_tally tally;
} isofeed_batch_info;

/* Values in C order, which are valid while their batch lives. On a GPU, `data`
 * and `offsets` are device pointers. */
typedef struct isofeed_tensor {
  void* data;
  size_t size_bytes;
  int32_t dtype;
  int32_t rank;
  /* The first extent is the number of rows or, for a variable-length feature,
   * the sum of the rows' lengths. */
  const int64_t* shape;
  /* NULL unless the length varies. Row i is then [offsets[i], offsets[i + 1])
   * along the first extent. */
  const int64_t* offsets;
} isofeed_tensor;

/* A record, or a part of one, in a row of the global batch. `source` is a
 * number for isofeed_iterator_source_name. If the record comes more than once
 * in an epoch, `pass` tells those times apart. */
typedef struct isofeed_record_ref {
  uint64_t row;
  uint64_t source;
  uint64_t record;
  uint64_t pass;
  /* The range of the record's elements, such as tokens, that the row holds. A
   * length of 0 means the whole record. */
  uint64_t offset;
  uint64_t length;
} isofeed_record_ref;

void isofeed_batch_get_info(const isofeed_batch* batch,
                            isofeed_batch_info* info);
/* The name of feature number `feature`, or NULL if there is no such feature. */
const char* isofeed_batch_feature_name(const isofeed_batch* batch,
                                       size_t feature);
isofeed_error* isofeed_batch_feature(const isofeed_batch* batch,
                                     const char* name, isofeed_tensor* tensor);
/* bool[rows]: false for padding and for masked rows. */
void isofeed_batch_mask(const isofeed_batch* batch, isofeed_tensor* tensor);
/* Gives the int32 boundaries of the segments in this batch's rows, for
 * variable-length attention, and the length of the longest segment. It fails
 * unless the pack or tokens stage has the option cu_seqlens. */
isofeed_error* isofeed_batch_cu_seqlens(const isofeed_batch* batch,
                                        isofeed_tensor* tensor,
                                        int64_t* max_seqlen);
/* Writes up to `capacity` records, and sets `count` to how many there are. */
isofeed_error* isofeed_batch_records(const isofeed_batch* batch,
                                     isofeed_record_ref* records,
                                     size_t capacity, size_t* count);
/* Copies a tensor's values to your own memory. On a GPU, the copy is queued on
 * the stream. */
isofeed_error* isofeed_batch_copy_to(const isofeed_batch* batch,
                                     const isofeed_tensor* tensor,
                                     void* destination, size_t capacity_bytes);
/* Lets one more stream of the same GPU read the batch. */
isofeed_error* isofeed_batch_use_on_stream(const isofeed_batch* batch,
                                           struct CUstream_st* stream);
/* These lend any tensor that lies inside the batch, with no copy. The result
 * holds the batch's memory until its deleter is called, even if the batch has
 * been freed. */
isofeed_error* isofeed_batch_to_dlpack(const isofeed_batch* batch,
                                       const isofeed_tensor* tensor,
                                       struct DLManagedTensor** lent);
isofeed_error* isofeed_batch_to_dlpack_versioned(
    const isofeed_batch* batch, const isofeed_tensor* tensor,
    struct DLManagedTensorVersioned** lent);
/* Gives a checkpoint that resumes at the step after this batch, however far the
 * iterator has gone since. */
isofeed_error* isofeed_batch_save(const isofeed_batch* batch,
                                  isofeed_checkpoint** checkpoint);
void isofeed_batch_free(isofeed_batch* batch);

/* Checkpoints. The checkpoint of any one replica restores the whole job, on any
 * number of replicas. */

isofeed_error* isofeed_checkpoint_read(const char* path,
                                       isofeed_checkpoint** checkpoint);
/* After a crash, the file holds its old bytes or its new ones. */
isofeed_error* isofeed_checkpoint_write(const isofeed_checkpoint* checkpoint,
                                        const char* path);
/* The bytes that isofeed_checkpoint_write would store, to keep inside a
 * checkpoint of your own. */
const void* isofeed_checkpoint_bytes(const isofeed_checkpoint* checkpoint,
                                     size_t* size);
isofeed_error* isofeed_checkpoint_from_bytes(const void* bytes, size_t size,
                                             isofeed_checkpoint** checkpoint);
/* Steps that the job has delivered, in all its runs. */
uint64_t isofeed_checkpoint_steps(const isofeed_checkpoint* checkpoint);
void isofeed_checkpoint_free(isofeed_checkpoint* checkpoint);

/* A log of the checksums of the batches that were used, for `isofeed verify`.
 * In the path, "{replica}" stands for the replica's number, and "{peer}" for
 * the peer's. */

isofeed_error* isofeed_checksum_log_open(const char* path,
                                         isofeed_iterator* iterator,
                                         isofeed_checksum_log** log);
isofeed_error* isofeed_checksum_log_add(isofeed_checksum_log* log,
                                        const isofeed_batch* batch);
void isofeed_checksum_log_free(isofeed_checksum_log* log);

#ifdef __cplusplus
}
#endif

#endif /* ISOFEED_C_H_ */
