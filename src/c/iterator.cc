// Iterators.

#include <optional>
#include <utility>

#include "src/c/objects.h"

using isofeed::c::Call;
using isofeed::c::Give;

namespace {

// Checks what C++'s types rule out, and what C has no functions for.
absl::Status CheckOptionsFromC(const isofeed::IterateOptions& options) {
  using isofeed::internal::Invalid;
  if (options.replica.index < 0)
    return Invalid("the replica is ", options.replica.index,
                   "; count from 0, and give each replica an iterator");
  if (const int checksums = static_cast<int>(options.checksums);
      checksums < 0 || checksums > ISOFEED_CHECKSUMS_ORDER_AND_CONTENT)
    return Invalid("checksums is ", checksums,
                   "; use a constant such as ISOFEED_CHECKSUMS_ORDER");
  if (const int where = static_cast<int>(options.decode_on);
      where < 0 || where > ISOFEED_DECODE_ON_GPU)
    return Invalid("decode_on is ", where,
                   "; use a constant such as ISOFEED_DECODE_ON_AUTO");
  return absl::OkStatus();
}

}  // namespace

isofeed_error* isofeed_iterate(const isofeed_dataset* dataset,
                               const isofeed_options* options,
                               isofeed_iterator** iterator) {
  return Call(__func__, {ISOFEED_REQUIRED(dataset), ISOFEED_REQUIRED(iterator)},
              [&]() -> absl::Status {
                const isofeed::IterateOptions chosen =
                    options == nullptr ? isofeed::IterateOptions()
                                       : options->value;
                ISOFEED_RETURN_IF_ERROR(CheckOptionsFromC(chosen));
                return Give(dataset->value.Iterate(chosen), iterator);
              });
}

isofeed_error* isofeed_iterator_next(isofeed_iterator* iterator,
                                     isofeed_batch** batch) {
  return Call(__func__, {ISOFEED_REQUIRED(iterator), ISOFEED_REQUIRED(batch)},
              [&]() -> absl::Status {
                // The memory comes first, so that a lack of it cannot lose a
                // step.
                const auto next = std::make_shared<isofeed::Batch>();
                auto object =
                    std::make_unique<isofeed_batch>(isofeed_batch{next});
                ISOFEED_ASSIGN_OR_RETURN(*next, iterator->value.Next());
                *batch = *next ? object.release() : nullptr;
                return absl::OkStatus();
              });
}

isofeed_error* isofeed_iterator_save(isofeed_iterator* iterator,
                                     const isofeed_tally* combined,
                                     isofeed_checkpoint** checkpoint) {
  return Call(__func__,
              {ISOFEED_REQUIRED(iterator), ISOFEED_REQUIRED(checkpoint)}, [&] {
                std::optional<isofeed::Tally> tally;
                if (combined != nullptr)
                  tally = isofeed::Tally{
                      combined->elements,
                      combined->masked,
                      {combined->order[0], combined->order[1]},
                      {combined->content[0], combined->content[1]}};
                return Give(iterator->value.Save(tally), checkpoint);
              });
}

isofeed_error* isofeed_iterator_job_tally(isofeed_iterator* iterator,
                                          isofeed_tally* tally) {
  return Call(__func__, {ISOFEED_REQUIRED(iterator), ISOFEED_REQUIRED(tally)},
              [&]() -> absl::Status {
                ISOFEED_ASSIGN_OR_RETURN(const isofeed::Tally share,
                                         iterator->value.JobTally());
                *tally = isofeed::c::TallyToC(share);
                return absl::OkStatus();
              });
}

isofeed_error* isofeed_iterator_fingerprint(isofeed_iterator* iterator,
                                            uint64_t fingerprint[4]) {
  return Call(__func__,
              {ISOFEED_REQUIRED(iterator), ISOFEED_REQUIRED(fingerprint)},
              [&]() -> absl::Status {
                ISOFEED_ASSIGN_OR_RETURN(const isofeed::Fingerprint hashes,
                                         iterator->value.ComputeFingerprint());
                fingerprint[0] = hashes.seed;
                fingerprint[1] = hashes.pipeline;
                fingerprint[2] = hashes.data;
                fingerprint[3] = hashes.schedule;
                return absl::OkStatus();
              });
}

bool isofeed_iterator_steps_left(const isofeed_iterator* iterator,
                                 uint64_t* steps) {
  const std::optional<uint64_t> left = iterator->value.steps_left();
  if (left) *steps = *left;
  return left.has_value();
}

const char* isofeed_iterator_source_name(const isofeed_iterator* iterator,
                                         size_t source) {
  const auto& names = iterator->value.source_names();
  return source < names.size() ? names[source].c_str() : nullptr;
}

isofeed_error* isofeed_iterator_stage_times(const isofeed_iterator* iterator,
                                            isofeed_stage_time_function visit,
                                            void* context) {
  return Call(
      __func__, {ISOFEED_REQUIRED(iterator), ISOFEED_REQUIRED(visit)}, [&] {
        for (const isofeed::StageTime& time : iterator->value.stage_times())
          visit(context, time.stage.c_str(), time.seconds);
        return absl::OkStatus();
      });
}

isofeed_error* isofeed_iterator_close(isofeed_iterator* iterator) {
  return Call(__func__, {ISOFEED_REQUIRED(iterator)},
              [&] { return iterator->value.Close(); });
}

isofeed_error* isofeed_iterator_abandon(isofeed_iterator* iterator) {
  return Call(__func__, {ISOFEED_REQUIRED(iterator)}, [&] {
    iterator->value.Abandon();
    return absl::OkStatus();
  });
}

void isofeed_iterator_free(isofeed_iterator* iterator) { delete iterator; }
