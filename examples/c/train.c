/* Trains a small language model on any number of ranks. Kill it, and run it
 * again on another number: it ends on the same checksums and weights.
 *
 * Each rank is a thread here, and they add up their sums in memory. Under MPI
 * or NCCL, a rank would be a process, and the sums an all-reduce. */

#define _POSIX_C_SOURCE 200809L

#include <inttypes.h>
#include <isofeed/c.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"
#include "state.h"

enum { kMostRanks = 64, kStepsBetweenSaves = 20 };

/* What the ranks share. A rank writes only its own entries, and rank 0 the
 * rest, each between two waits at the barrier. */
static struct {
  const char* state_path;
  int ranks;
  uint64_t steps;
  isofeed_dataset* dataset;
  isofeed_checkpoint* resume;
  pthread_barrier_t barrier;
  float weights[kWeights];
  Sums sums[kMostRanks];
  isofeed_tally tallies[kMostRanks];
} job;

static void Fail(const char* message) {
  fprintf(stderr, "train: %s\n", message);
  _Exit(1);
}

static void Check(isofeed_error* error) {
  if (error != NULL) Fail(isofeed_error_message(error));
}

static isofeed_iterator* StartIterator(int rank) {
  isofeed_options* options = NULL;
  Check(isofeed_options_new(&options));
  isofeed_options_set_replica(options, rank, job.ranks);
  isofeed_options_set_steps(options, job.steps);
  isofeed_options_set_checksums(options, ISOFEED_CHECKSUMS_ORDER_AND_CONTENT);
  isofeed_options_set_resume(options, job.resume);
  isofeed_iterator* iterator = NULL;
  Check(isofeed_iterate(job.dataset, options, &iterator));
  isofeed_options_free(options);
  return iterator;
}

static isofeed_tensor TokensOf(const isofeed_batch* batch, const char* name,
                               int32_t lowest) {
  isofeed_tensor tensor;
  Check(isofeed_batch_feature(batch, name, &tensor));
  if (tensor.dtype != ISOFEED_INT32 || tensor.rank != 2)
    Fail("the rows are not int32 tokens; use labels { dtype: INT32 }");
  const int32_t* values = tensor.data;
  for (size_t i = 0; i < tensor.size_bytes / sizeof(int32_t); ++i) {
    if (values[i] < lowest || values[i] >= kVocabulary)
      Fail("a token is outside the vocabulary; raise kVocabulary in model.h");
  }
  return tensor;
}

static void SumRows(const isofeed_batch* batch, Sums* sums) {
  const isofeed_tensor tokens = TokensOf(batch, "tokens", 0);
  const isofeed_tensor labels = TokensOf(batch, "labels", INT32_MIN);
  const int64_t length = tokens.shape[1];
  memset(sums, 0, sizeof(*sums));
  for (int64_t row = 0; row < tokens.shape[0]; ++row)
    AddRow(job.weights, (const int32_t*)tokens.data + row * length,
           (const int32_t*)labels.data + row * length, length, sums);
}

/* Every rank calls it, and gets the tally of the whole job. */
static isofeed_tally CombineTallies(isofeed_iterator* iterator, int rank) {
  Check(isofeed_iterator_job_tally(iterator, &job.tallies[rank]));
  pthread_barrier_wait(&job.barrier);
  isofeed_tally sum = {0};
  for (int other = 0; other < job.ranks; ++other) {
    sum.elements += job.tallies[other].elements;
    sum.masked += job.tallies[other].masked;
    for (int i = 0; i < 2; ++i) {
      sum.order[i] += job.tallies[other].order[i];
      sum.content[i] += job.tallies[other].content[i];
    }
  }
  pthread_barrier_wait(&job.barrier);
  return sum;
}

static isofeed_tally Save(isofeed_iterator* iterator, int rank) {
  const isofeed_tally tally = CombineTallies(iterator, rank);
  if (rank == 0) {
    isofeed_checkpoint* checkpoint = NULL;
    Check(isofeed_iterator_save(iterator, &tally, &checkpoint));
    Check(SaveState(job.state_path, job.weights, checkpoint));
    isofeed_checkpoint_free(checkpoint);
  }
  return tally;
}

static void* RunRank(void* argument) {
  const int rank = (int)(intptr_t)argument;
  isofeed_iterator* iterator = StartIterator(rank);
  uint64_t step = job.resume == NULL ? 0 : isofeed_checkpoint_steps(job.resume);
  while (true) {
    isofeed_batch* batch = NULL;
    Check(isofeed_iterator_next(iterator, &batch));
    if (batch == NULL) break;
    SumRows(batch, &job.sums[rank]);
    isofeed_batch_free(batch);

    pthread_barrier_wait(&job.barrier);
    const double loss =
        rank == 0 ? UpdateWeights(job.sums, job.ranks, job.weights) : 0;
    pthread_barrier_wait(&job.barrier);

    if (++step % kStepsBetweenSaves != 0) continue;
    Save(iterator, rank);
    if (rank == 0) printf("step %" PRIu64 ": loss %.4f\n", step, loss);
  }
  const isofeed_tally tally = Save(iterator, rank);
  if (rank == 0)
    printf("order_checksum: %016" PRIx64 "%016" PRIx64
           "\ncontent_checksum: %016" PRIx64 "%016" PRIx64 "\n",
           tally.order[0], tally.order[1], tally.content[0], tally.content[1]);
  isofeed_iterator_free(iterator);
  return NULL;
}

static long ParseCount(const char* text, long most) {
  char* end = NULL;
  const long count = strtol(text, &end, 10);
  if (*end != '\0' || count < 1 || count > most)
    Fail("give 1 to 64 ranks, and 1 or more steps");
  return count;
}

int main(int argc, char** argv) {
  if (argc != 5) Fail("usage: train SPEC STATE_FILE RANKS STEPS");
  setvbuf(stdout, NULL, _IOLBF, 0);
  job.state_path = argv[2];
  job.ranks = (int)ParseCount(argv[3], kMostRanks);
  job.steps = (uint64_t)ParseCount(argv[4], INT32_MAX);
  Check(isofeed_load_spec(argv[1], NULL, &job.dataset));
  InitializeWeights(job.weights);
  Check(LoadState(job.state_path, job.weights, &job.resume));

  pthread_t threads[kMostRanks];
  pthread_barrier_init(&job.barrier, NULL, (unsigned)job.ranks);
  for (intptr_t rank = 0; rank < job.ranks; ++rank) {
    if (pthread_create(&threads[rank], NULL, RunRank, (void*)rank) != 0)
      Fail("a thread cannot start; use fewer ranks");
  }
  for (int rank = 0; rank < job.ranks; ++rank)
    pthread_join(threads[rank], NULL);
  isofeed_checkpoint_free(job.resume);
  isofeed_dataset_free(job.dataset);
  return 0;
}
