// The C API, through its shared library alone.

#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "isofeed/c.h"
#include "tests/support/status.h"
#include "tests/support/temp_dir.h"

namespace isofeed {
namespace {

using testing::Contains;
using testing::ElementsAre;

// Frees the error, and gives its message or "OK".
std::string MessageOf(isofeed_error* error) {
  const std::string message = error ? isofeed_error_message(error) : "OK";
  isofeed_error_free(error);
  return message;
}

void Must(isofeed_error* error) {
  if (error != nullptr) throw std::runtime_error(MessageOf(error));
}

// Calls a function whose last argument receives a new object, and owns that.
template <typename T, typename Function, typename... Arguments>
std::shared_ptr<T> Take(void (*free)(T*), Function make,
                        Arguments... arguments) {
  T* object = nullptr;
  Must(make(arguments..., &object));
  return {object, free};
}

auto NewOptions() { return Take(isofeed_options_free, isofeed_options_new); }
auto NewBindings() { return Take(isofeed_bindings_free, isofeed_bindings_new); }
auto Parse(const std::string& spec, const isofeed_bindings* code = nullptr) {
  return Take(isofeed_dataset_free, isofeed_parse_spec, spec.c_str(), code);
}
auto Iterate(const std::shared_ptr<isofeed_dataset>& dataset,
             const isofeed_options* options = nullptr) {
  return Take(isofeed_iterator_free, isofeed_iterate, dataset.get(), options);
}
auto Next(const std::shared_ptr<isofeed_iterator>& iterator) {
  return Take(isofeed_batch_free, isofeed_iterator_next, iterator.get());
}

template <typename T = int64_t>
std::vector<T> ValuesIn(const isofeed_batch* batch,
                        const char* name = "value") {
  isofeed_tensor tensor;
  Must(isofeed_batch_feature(batch, name, &tensor));
  std::vector<T> values(tensor.size_bytes / sizeof(T));
  Must(isofeed_batch_copy_to(batch, &tensor, values.data(), tensor.size_bytes));
  return values;
}

std::vector<int64_t> RestOf(const std::shared_ptr<isofeed_iterator>& iterator) {
  std::vector<int64_t> all;
  while (const auto batch = Next(iterator)) {
    for (const int64_t value : ValuesIn(batch.get())) all.push_back(value);
  }
  return all;
}

constexpr char kShuffled[] = R"(seed: 7
  stages { range { name: "numbers" count: 100 } }
  stages { shuffle {} }
  stages { batch { size: 10 } })";

TEST(CApi, ReplicasShareOutEachBatchAndTheirTalliesAddUp) {
  const auto dataset = Parse(kShuffled);
  const auto whole = Iterate(dataset);
  const std::vector<int64_t> order = RestOf(whole);
  isofeed_tally expected;
  Must(isofeed_iterator_job_tally(whole.get(), &expected));
  ASSERT_EQ(expected.elements, 100);

  uint64_t sum = 0;
  for (int replica = 0; replica < 3; ++replica) {
    const auto options = NewOptions();
    isofeed_options_set_replica(options.get(), replica, 3);
    const auto iterator = Iterate(dataset, options.get());
    while (const auto batch = Next(iterator)) {
      isofeed_batch_info info;
      isofeed_batch_get_info(batch.get(), &info);
      const auto first = order.begin() + 10 * info.step + info.first_row;
      EXPECT_EQ(ValuesIn(batch.get()), std::vector(first, first + info.rows));
      sum += info.tally.order[0];

      isofeed_record_ref record;
      size_t count = 0;
      Must(isofeed_batch_records(batch.get(), &record, 1, &count));
      EXPECT_EQ(count, info.rows);
      EXPECT_EQ(record.record, *first);
    }
  }
  EXPECT_EQ(sum, expected.order[0]);
}

TEST(CApi, ABatchsCheckpointGoesOnAfterIt) {
  const auto dataset = Parse(kShuffled);
  const std::vector<int64_t> order = RestOf(Iterate(dataset));
  const auto iterator = Iterate(dataset);
  Next(iterator);
  const auto second = Next(iterator);
  Next(iterator);
  const auto saved =
      Take(isofeed_checkpoint_free, isofeed_batch_save, second.get());
  EXPECT_EQ(isofeed_checkpoint_steps(saved.get()), 2);

  size_t size = 0;
  const void* bytes = isofeed_checkpoint_bytes(saved.get(), &size);
  const auto copy =
      Take(isofeed_checkpoint_free, isofeed_checkpoint_from_bytes, bytes, size);
  const TempDir dir;
  const std::string path = dir / "job.ckpt";
  Must(isofeed_checkpoint_write(copy.get(), path.c_str()));
  const auto options = NewOptions();
  isofeed_options_set_resume(
      options.get(),
      Take(isofeed_checkpoint_free, isofeed_checkpoint_read, path.c_str())
          .get());

  const auto resumed = Iterate(dataset, options.get());
  uint64_t steps_left = 0;
  EXPECT_TRUE(isofeed_iterator_steps_left(resumed.get(), &steps_left));
  EXPECT_EQ(steps_left, 8);
  EXPECT_EQ(RestOf(resumed), std::vector(order.begin() + 20, order.end()));
}

TEST(CApi, RecordsLogsAndReplays) {
  const TempDir dir;
  const std::string path = dir / "job.rec";
  auto options = NewOptions();
  isofeed_options_set_seed(options.get(), 99);
  Must(isofeed_options_set_record_to(options.get(), path.c_str()));
  const auto iterator = Iterate(Parse(kShuffled), options.get());
  const auto log = Take(isofeed_checksum_log_free, isofeed_checksum_log_open,
                        (dir / "{replica}.log").c_str(), iterator.get());
  const auto first = Next(iterator);
  const size_t header_size = ReadWholeFile(dir / "0.log").size();
  Must(isofeed_checksum_log_add(log.get(), first.get()));
  Must(isofeed_iterator_close(iterator.get()));
  EXPECT_GT(ReadWholeFile(dir / "0.log").size(), header_size);

  options = NewOptions();
  Must(isofeed_options_set_replay(options.get(), path.c_str()));
  const auto recorded =
      Take(isofeed_dataset_free, isofeed_load_recorded_dataset, path.c_str(),
           nullptr, nullptr);
  EXPECT_EQ(RestOf(Iterate(recorded, options.get())), ValuesIn(first.get()));
}

// Record r is r copies of r. Record 3 is bad.
isofeed_error* ReadCopies(void*, uint64_t record, isofeed_row_writer* out) {
  if (record == 3) return isofeed_error_new(ISOFEED_DATA_LOSS, "it is torn");
  void* values = nullptr;
  size_t count = 0;
  if (isofeed_error* error = isofeed_row_write(
          out, 0, ISOFEED_INT64, static_cast<int64_t>(record), &values, &count))
    return error;
  std::fill_n(static_cast<int64_t*>(values), count, record);
  return nullptr;
}

void CountRelease(void* count) { ++*static_cast<std::atomic<int>*>(count); }

TEST(CApi, ASourceOfOnesOwnGivesRowsOfAnyLengthAndIsReleasedOnce) {
  std::atomic<int> releases = 0;
  {
    const int64_t shape[] = {ISOFEED_VARIABLE};
    const isofeed_feature feature = {"value", ISOFEED_INT64, 1, shape};
    const auto code = NewBindings();
    Must(isofeed_bindings_add_source(code.get(), "copies", &feature, 1, 5, "v1",
                                     ReadCopies, &releases, CountRelease));
    const std::string source = R"(stages { custom_source { name: "copies" } })";
    const std::string batch_of_5 = "stages { batch { size: 5 } }";

    const auto batch = Next(Iterate(
        Parse(source + "stages { mask_bad_records { limit: 1 } }" + batch_of_5,
              code.get())));
    EXPECT_THAT(ValuesIn(batch.get()), ElementsAre(1, 2, 2, 4, 4, 4, 4));
    isofeed_tensor tensor;
    Must(isofeed_batch_feature(batch.get(), "value", &tensor));
    EXPECT_THAT(std::vector(tensor.offsets, tensor.offsets + 6),
                ElementsAre(0, 0, 1, 3, 3, 7));
    isofeed_batch_mask(batch.get(), &tensor);
    EXPECT_EQ(std::memcmp(tensor.data, "\1\1\1\0\1", 5), 0);

    isofeed_batch* unset = nullptr;
    const auto strict = Iterate(Parse(source + batch_of_5, code.get()));
    EXPECT_THAT(MessageOf(isofeed_iterator_next(strict.get(), &unset)),
                Mentions("copies", "it is torn"));
    EXPECT_EQ(releases, 0);
  }
  EXPECT_EQ(releases, 1);
}

isofeed_error* AddNoise(void*, const isofeed_row* in, isofeed_row_writer* out,
                        isofeed_rng* rng) {
  const void* read = nullptr;
  void* written = nullptr;
  size_t count = 0;
  isofeed_error* error = isofeed_row_read(in, 0, ISOFEED_INT64, &read, &count);
  if (error == nullptr)
    error = isofeed_row_write(out, 0, ISOFEED_INT64, ISOFEED_VARIABLE, &written,
                              &count);
  if (error != nullptr) return error;
  *static_cast<int64_t*>(written) =
      *static_cast<const int64_t*>(read) * 1000 +
      static_cast<int64_t>(isofeed_rng_below(rng, 1000));
  return nullptr;
}

isofeed_error* IsEven(void*, const isofeed_row* row, bool* keep) {
  const void* value = nullptr;
  size_t count = 0;
  isofeed_error* error =
      isofeed_row_read(row, 0, ISOFEED_INT64, &value, &count);
  *keep = error == nullptr && *static_cast<const int64_t*>(value) % 2 == 0;
  return error;
}

TEST(CApi, MapsDrawTheSameOnAnyThreadsAndAnewInEachEpoch) {
  std::vector<int64_t> numbers(40);
  std::iota(numbers.begin(), numbers.end(), 0);
  const isofeed_feature feature = {"value", ISOFEED_INT64, 0, nullptr};
  const auto code = NewBindings();
  Must(isofeed_bindings_add_array(code.get(), "a", &feature, numbers.data(),
                                  numbers.size() * sizeof(int64_t)));
  Must(isofeed_bindings_add_predicate(code.get(), "even", IsEven, nullptr,
                                      nullptr));
  Must(isofeed_bindings_add_map(code.get(), "noise", AddNoise, nullptr,
                                nullptr));
  const auto dataset = Parse(R"(stages { custom_source { name: "a" } }
      stages { filter { predicate: "even" } }
      stages { map { name: "noise" outputs { name: "value" dtype: INT64 } } }
      stages { batch { size: 4 } })",
                             code.get());
  const auto run = [&](int threads, uint64_t epoch) {
    const auto options = NewOptions();
    isofeed_options_set_threads(options.get(), threads);
    isofeed_options_set_first_epoch(options.get(), epoch);
    return RestOf(Iterate(dataset, options.get()));
  };
  const std::vector<int64_t> values = run(1, 0);
  ASSERT_EQ(values.size(), 20);
  for (int i = 0; i < 20; ++i) EXPECT_EQ(values[i] / 1000, 2 * i);
  EXPECT_EQ(run(4, 0), values);
  EXPECT_NE(run(4, 1), values);
}

TEST(CApi, TheLastTaskOfAnArrayCompletesASnapshot) {
  const TempDir folder;
  const auto dataset =
      Parse("stages { range { count: 3000000 } } stages { snapshot { path: '" +
            folder / "rows" + "' } }");
  std::vector<bool> completed;
  for (int task = 0; task < 2; ++task) {
    bool complete = task == 0;
    Must(isofeed_dataset_prepare(dataset.get(), task, 2,
                                 /*own_share_only=*/true, &complete));
    completed.push_back(complete);
  }
  EXPECT_THAT(completed, ElementsAre(false, true));
}

TEST(CApi, MistakesAreErrorsAndNotExceptions) {
  isofeed_dataset* dataset = nullptr;
  EXPECT_THAT(
      MessageOf(isofeed_parse_spec("stages { rnage {} }", nullptr, &dataset)),
      Mentions("rnage"));
  EXPECT_THAT(MessageOf(isofeed_parse_spec(nullptr, nullptr, &dataset)),
              Mentions("isofeed_parse_spec", "text", "NULL"));
  isofeed_error* missing =
      isofeed_load_spec("/no/such.txtpb", nullptr, &dataset);
  EXPECT_EQ(isofeed_error_code(missing), ISOFEED_NOT_FOUND);
  EXPECT_THAT(MessageOf(missing), Mentions("/no/such.txtpb"));
  EXPECT_EQ(dataset, nullptr);

  const auto batch = Next(Iterate(Parse(kShuffled)));
  isofeed_tensor tensor;
  EXPECT_THAT(MessageOf(isofeed_batch_feature(batch.get(), "valeu", &tensor)),
              Mentions("valeu", "value"));
  int64_t longest = 0;
  EXPECT_THAT(
      MessageOf(isofeed_batch_cu_seqlens(batch.get(), &tensor, &longest)),
      Mentions("cu_seqlens"));

  const auto start_with = [](void (*set)(isofeed_options*, int32_t),
                             int value) {
    const auto options = NewOptions();
    set(options.get(), value);
    isofeed_iterator* iterator = nullptr;
    return MessageOf(
        isofeed_iterate(Parse(kShuffled).get(), options.get(), &iterator));
  };
  EXPECT_THAT(start_with(isofeed_options_set_checksums, 9),
              Mentions("checksums", "9"));
  EXPECT_THAT(start_with(isofeed_options_set_decode_on, 9),
              Mentions("decode_on", "9"));
  EXPECT_THAT(start_with(isofeed_options_set_threads, -9),
              Mentions("threads", "-9"));
}

TEST(CApi, ReportsStageTimesAndProgressToCallbacks) {
  using Names = std::vector<std::string>;
  Names activities;
  Must(isofeed_set_progress_callback(
      [](void* names, const char*, const char* unit, uint64_t done,
         uint64_t total) {
        if (done == total) static_cast<Names*>(names)->emplace_back(unit);
      },
      &activities));
  const auto code = NewBindings();
  Must(isofeed_bindings_add_predicate(code.get(), "even", IsEven, nullptr,
                                      nullptr));
  const auto options = NewOptions();
  isofeed_options_set_time_stages(options.get(), true);
  const auto iterator =
      Iterate(Parse(R"(stages { range { name: "n" count: 10 } }
      stages { filter { predicate: "even" } })",
                    code.get()),
              options.get());
  EXPECT_THAT(RestOf(iterator), ElementsAre(0, 2, 4, 6, 8));
  Must(isofeed_set_progress_callback(nullptr, nullptr));
  EXPECT_THAT(activities, Contains("records"));

  Names stages;
  Must(isofeed_iterator_stage_times(
      iterator.get(),
      [](void* names, const char* stage, double) {
        static_cast<Names*>(names)->emplace_back(stage);
      },
      &stages));
  EXPECT_THAT(stages, Contains("order"));
}

}  // namespace
}  // namespace isofeed
