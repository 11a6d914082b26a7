/* Version 1 of the C ABI, declared again. It compiles only while c.h agrees
 * with it. Add a line for each new function or constant, and never change one.
 */

#include <isofeed/c.h>

#define SAME(name, value) _Static_assert((name) == (value), #name)
#define FIELD(owner, name, type, offset)                                 \
  _Static_assert(offsetof(owner, name) == (offset) &&                    \
                     _Generic(((owner*)0)->name, type : 1, default : 0), \
                 #name)

SAME(ISOFEED_ENDLESS, UINT64_MAX);
SAME(ISOFEED_VARIABLE, -1);
SAME(ISOFEED_UNKNOWN, 2);
SAME(ISOFEED_INVALID_ARGUMENT, 3);
SAME(ISOFEED_NOT_FOUND, 5);
SAME(ISOFEED_RESOURCE_EXHAUSTED, 8);
SAME(ISOFEED_FAILED_PRECONDITION, 9);
SAME(ISOFEED_DATA_LOSS, 15);
SAME(ISOFEED_LOG_INFO, 0);
SAME(ISOFEED_LOG_WARNING, 1);
SAME(ISOFEED_BOOL, 1);
SAME(ISOFEED_UINT8, 2);
SAME(ISOFEED_INT8, 3);
SAME(ISOFEED_UINT16, 4);
SAME(ISOFEED_INT16, 5);
SAME(ISOFEED_UINT32, 6);
SAME(ISOFEED_INT32, 7);
SAME(ISOFEED_UINT64, 8);
SAME(ISOFEED_INT64, 9);
SAME(ISOFEED_FLOAT16, 10);
SAME(ISOFEED_BFLOAT16, 11);
SAME(ISOFEED_FLOAT32, 12);
SAME(ISOFEED_FLOAT64, 13);
SAME(ISOFEED_CHECKSUMS_NONE, 0);
SAME(ISOFEED_CHECKSUMS_ORDER, 1);
SAME(ISOFEED_CHECKSUMS_ORDER_AND_CONTENT, 2);
SAME(ISOFEED_DECODE_ON_AUTO, 0);
SAME(ISOFEED_DECODE_ON_CPU, 1);
SAME(ISOFEED_DECODE_ON_GPU, 2);

FIELD(isofeed_feature, name, const char*, 0);
FIELD(isofeed_feature, dtype, int32_t, 8);
FIELD(isofeed_feature, rank, int32_t, 12);
FIELD(isofeed_feature, shape, const int64_t*, 16);
SAME(sizeof(isofeed_feature), 24);

FIELD(isofeed_tally, elements, uint64_t, 0);
FIELD(isofeed_tally, masked, uint64_t, 8);
FIELD(isofeed_tally, order, uint64_t*, 16);
FIELD(isofeed_tally, content, uint64_t*, 32);
SAME(sizeof(isofeed_tally), 48);

FIELD(isofeed_batch_info, epoch, uint64_t, 0);
FIELD(isofeed_batch_info, step, uint64_t, 8);
FIELD(isofeed_batch_info, rows, uint64_t, 16);
FIELD(isofeed_batch_info, first_row, uint64_t, 24);
FIELD(isofeed_batch_info, global_rows, uint64_t, 32);
FIELD(isofeed_batch_info, feature_count, uint64_t, 40);
FIELD(isofeed_batch_info, tally, isofeed_tally, 48);
SAME(sizeof(isofeed_batch_info), 96);

FIELD(isofeed_tensor, data, void*, 0);
FIELD(isofeed_tensor, size_bytes, size_t, 8);
FIELD(isofeed_tensor, dtype, int32_t, 16);
FIELD(isofeed_tensor, rank, int32_t, 20);
FIELD(isofeed_tensor, shape, const int64_t*, 24);
FIELD(isofeed_tensor, offsets, const int64_t*, 32);
SAME(sizeof(isofeed_tensor), 40);

FIELD(isofeed_record_ref, row, uint64_t, 0);
FIELD(isofeed_record_ref, source, uint64_t, 8);
FIELD(isofeed_record_ref, record, uint64_t, 16);
FIELD(isofeed_record_ref, pass, uint64_t, 24);
FIELD(isofeed_record_ref, offset, uint64_t, 32);
FIELD(isofeed_record_ref, length, uint64_t, 40);
SAME(sizeof(isofeed_record_ref), 48);

isofeed_error* isofeed_error_new(int32_t code, const char* message);
int32_t isofeed_error_code(const isofeed_error* error);
const char* isofeed_error_message(const isofeed_error* error);
void isofeed_error_free(isofeed_error* error);
const char* isofeed_version(void);
int32_t isofeed_cuda_device_count(void);
isofeed_error* isofeed_discover_launch(int32_t* replica, int32_t* replicas,
                                       int32_t* local_rank);
typedef void (*isofeed_log_function)(void* context, int32_t level,
                                     const char* message);
typedef void (*isofeed_progress_function)(void* context, const char* activity,
                                          const char* unit, uint64_t done,
                                          uint64_t total);
isofeed_error* isofeed_set_log_sink(isofeed_log_function sink, void* context);
isofeed_error* isofeed_set_progress_callback(isofeed_progress_function callback,
                                             void* context);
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
isofeed_error* isofeed_bindings_add_source(
    isofeed_bindings* bindings, const char* name,
    const isofeed_feature* features, size_t feature_count, uint64_t records,
    const char* version, isofeed_read_function read, void* context,
    isofeed_release_function release);
isofeed_error* isofeed_bindings_add_array(isofeed_bindings* bindings,
                                          const char* source,
                                          const isofeed_feature* feature,
                                          const void* data, size_t size_bytes);
isofeed_error* isofeed_bindings_add_map(isofeed_bindings* bindings,
                                        const char* name,
                                        isofeed_map_function map, void* context,
                                        isofeed_release_function release);
isofeed_error* isofeed_bindings_add_predicate(
    isofeed_bindings* bindings, const char* name,
    isofeed_predicate_function predicate, void* context,
    isofeed_release_function release);
isofeed_error* isofeed_row_read(const isofeed_row* row, size_t feature,
                                int32_t dtype, const void** values,
                                size_t* count);
isofeed_error* isofeed_row_write(isofeed_row_writer* row, size_t feature,
                                 int32_t dtype, int64_t length, void** values,
                                 size_t* count);
uint64_t isofeed_rng_bits64(isofeed_rng* rng);
uint64_t isofeed_rng_below(isofeed_rng* rng, uint64_t bound);
double isofeed_rng_uniform(isofeed_rng* rng, double low, double high);
double isofeed_rng_normal(isofeed_rng* rng, double mean, double stddev);
isofeed_error* isofeed_load_spec(const char* path,
                                 const isofeed_bindings* bindings,
                                 isofeed_dataset** dataset);
isofeed_error* isofeed_parse_spec(const char* text,
                                  const isofeed_bindings* bindings,
                                  isofeed_dataset** dataset);
isofeed_error* isofeed_load_recorded_dataset(const char* path,
                                             const isofeed_bindings* bindings,
                                             const char* data_root,
                                             isofeed_dataset** dataset);
void isofeed_dataset_free(isofeed_dataset* dataset);
isofeed_error* isofeed_dataset_prepare(const isofeed_dataset* dataset,
                                       int32_t task, int32_t tasks,
                                       bool own_share_only, bool* complete);
isofeed_error* isofeed_dataset_steps_in_epoch(const isofeed_dataset* dataset,
                                              uint64_t epoch, uint64_t* steps);
isofeed_error* isofeed_options_new(isofeed_options** options);
void isofeed_options_free(isofeed_options* options);
void isofeed_options_set_seed(isofeed_options* options, uint64_t seed);
void isofeed_options_set_replica(isofeed_options* options, int32_t index,
                                 int32_t count);
void isofeed_options_set_peer(isofeed_options* options, int32_t index,
                              int32_t count);
void isofeed_options_set_device(isofeed_options* options, int32_t cuda_index,
                                struct CUstream_st* stream);
void isofeed_options_set_decode_on(isofeed_options* options, int32_t where);
void isofeed_options_set_resident_bytes(isofeed_options* options,
                                        uint64_t bytes);
void isofeed_options_set_pinned_source_bytes(isofeed_options* options,
                                             uint64_t bytes);
void isofeed_options_set_threads(isofeed_options* options, int32_t threads);
void isofeed_options_set_prefetch(isofeed_options* options, int32_t depth);
void isofeed_options_set_grow_ring(isofeed_options* options, bool grow);
void isofeed_options_set_first_epoch(isofeed_options* options, uint64_t epoch);
void isofeed_options_set_epochs(isofeed_options* options, uint64_t epochs);
void isofeed_options_set_start_step(isofeed_options* options, uint64_t step);
void isofeed_options_set_steps(isofeed_options* options, uint64_t steps);
void isofeed_options_set_checksums(isofeed_options* options, int32_t checksums);
void isofeed_options_set_time_stages(isofeed_options* options, bool measure);
void isofeed_options_set_resume(isofeed_options* options,
                                const isofeed_checkpoint* checkpoint);
isofeed_error* isofeed_options_set_record_to(isofeed_options* options,
                                             const char* path);
isofeed_error* isofeed_options_set_replay(isofeed_options* options,
                                          const char* path);
isofeed_error* isofeed_options_skip_steps(isofeed_options* options,
                                          uint64_t epoch, uint64_t begin,
                                          uint64_t end);
isofeed_error* isofeed_options_mask_record(isofeed_options* options,
                                           const char* source, uint64_t record);
isofeed_error* isofeed_iterate(const isofeed_dataset* dataset,
                               const isofeed_options* options,
                               isofeed_iterator** iterator);
isofeed_error* isofeed_iterator_next(isofeed_iterator* iterator,
                                     isofeed_batch** batch);
isofeed_error* isofeed_iterator_save(isofeed_iterator* iterator,
                                     const isofeed_tally* combined,
                                     isofeed_checkpoint** checkpoint);
isofeed_error* isofeed_iterator_job_tally(isofeed_iterator* iterator,
                                          isofeed_tally* tally);
isofeed_error* isofeed_iterator_fingerprint(isofeed_iterator* iterator,
                                            uint64_t fingerprint[4]);
bool isofeed_iterator_steps_left(const isofeed_iterator* iterator,
                                 uint64_t* steps);
const char* isofeed_iterator_source_name(const isofeed_iterator* iterator,
                                         size_t source);
typedef void (*isofeed_stage_time_function)(void* context, const char* stage,
                                            double seconds);
isofeed_error* isofeed_iterator_stage_times(const isofeed_iterator* iterator,
                                            isofeed_stage_time_function visit,
                                            void* context);
isofeed_error* isofeed_iterator_close(isofeed_iterator* iterator);
isofeed_error* isofeed_iterator_abandon(isofeed_iterator* iterator);
void isofeed_iterator_free(isofeed_iterator* iterator);
void isofeed_batch_get_info(const isofeed_batch* batch,
                            isofeed_batch_info* info);
const char* isofeed_batch_feature_name(const isofeed_batch* batch,
                                       size_t feature);
isofeed_error* isofeed_batch_feature(const isofeed_batch* batch,
                                     const char* name, isofeed_tensor* tensor);
void isofeed_batch_mask(const isofeed_batch* batch, isofeed_tensor* tensor);
isofeed_error* isofeed_batch_cu_seqlens(const isofeed_batch* batch,
                                        isofeed_tensor* tensor,
                                        int64_t* max_seqlen);
isofeed_error* isofeed_batch_records(const isofeed_batch* batch,
                                     isofeed_record_ref* records,
                                     size_t capacity, size_t* count);
isofeed_error* isofeed_batch_copy_to(const isofeed_batch* batch,
                                     const isofeed_tensor* tensor,
                                     void* destination, size_t capacity_bytes);
isofeed_error* isofeed_batch_use_on_stream(const isofeed_batch* batch,
                                           struct CUstream_st* stream);
isofeed_error* isofeed_batch_to_dlpack(const isofeed_batch* batch,
                                       const isofeed_tensor* tensor,
                                       struct DLManagedTensor** lent);
isofeed_error* isofeed_batch_to_dlpack_versioned(
    const isofeed_batch* batch, const isofeed_tensor* tensor,
    struct DLManagedTensorVersioned** lent);
isofeed_error* isofeed_batch_save(const isofeed_batch* batch,
                                  isofeed_checkpoint** checkpoint);
void isofeed_batch_free(isofeed_batch* batch);
isofeed_error* isofeed_checkpoint_read(const char* path,
                                       isofeed_checkpoint** checkpoint);
isofeed_error* isofeed_checkpoint_write(const isofeed_checkpoint* checkpoint,
                                        const char* path);
const void* isofeed_checkpoint_bytes(const isofeed_checkpoint* checkpoint,
                                     size_t* size);
isofeed_error* isofeed_checkpoint_from_bytes(const void* bytes, size_t size,
                                             isofeed_checkpoint** checkpoint);
uint64_t isofeed_checkpoint_steps(const isofeed_checkpoint* checkpoint);
void isofeed_checkpoint_free(isofeed_checkpoint* checkpoint);
isofeed_error* isofeed_checksum_log_open(const char* path,
                                         isofeed_iterator* iterator,
                                         isofeed_checksum_log** log);
isofeed_error* isofeed_checksum_log_add(isofeed_checksum_log* log,
                                        const isofeed_batch* batch);
void isofeed_checksum_log_free(isofeed_checksum_log* log);
