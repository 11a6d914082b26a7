/* Reads staged batches through the C API, on a stream that runs far behind the
 * host. It exits with 77 if there is no GPU. */

#define _POSIX_C_SOURCE 200809L

#include <cuda_runtime_api.h>
#include <isofeed/c.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { kSteps = 300, kRows = 4096, kValues = kSteps * kRows };

static void Check(isofeed_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s\n", isofeed_error_message(error));
  exit(1);
}

static void CheckCuda(cudaError_t error) {
  if (error != cudaSuccess)
    Check(isofeed_error_new(ISOFEED_UNKNOWN, cudaGetErrorString(error)));
}

static void Nap(void* unused) {
  (void)unused;
  const struct timespec millisecond = {0, 1000000};
  nanosleep(&millisecond, NULL);
}

int main(void) {
  if (isofeed_cuda_device_count() == 0) return 77;
  cudaStream_t stream = NULL;
  CheckCuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  int32_t* seen = NULL;
  CheckCuda(cudaMallocHost((void**)&seen, kValues * sizeof(*seen)));

  isofeed_dataset* dataset = NULL;
  Check(isofeed_parse_spec(
      "stages { range { count: 9000000 } } stages { cast { dtype: INT32 } } "
      "stages { batch { size: 4096 } }",
      NULL, &dataset));
  isofeed_options* options = NULL;
  Check(isofeed_options_new(&options));
  isofeed_options_set_device(options, 0, stream);
  isofeed_options_set_prefetch(options, 1);
  isofeed_iterator* iterator = NULL;
  Check(isofeed_iterate(dataset, options, &iterator));

  for (size_t step = 0; step < kSteps; ++step) {
    isofeed_batch* batch = NULL;
    Check(isofeed_iterator_next(iterator, &batch));
    isofeed_tensor tensor;
    Check(isofeed_batch_feature(batch, "value", &tensor));
    CheckCuda(cudaLaunchHostFunc(stream, Nap, NULL));
    CheckCuda(cudaMemcpyAsync(seen + step * kRows, tensor.data,
                              tensor.size_bytes, cudaMemcpyDeviceToHost,
                              stream));
    isofeed_batch_free(batch);
  }
  CheckCuda(cudaStreamSynchronize(stream));

  int wrong = 0;
  for (int i = 0; i < kValues; ++i) wrong += seen[i] != i;
  printf("%d of %d values are wrong\n", wrong, kValues);
  isofeed_iterator_free(iterator);
  isofeed_options_free(options);
  isofeed_dataset_free(dataset);
  return wrong != 0;
}
