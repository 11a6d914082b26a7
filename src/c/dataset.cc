// Datasets, from specs and from recordings.

#include "src/c/objects.h"

using isofeed::c::Call;
using isofeed::c::Give;

namespace {

isofeed::Bindings BindingsOrNone(const isofeed_bindings* bindings) {
  return bindings == nullptr ? isofeed::Bindings() : bindings->value;
}

}  // namespace

isofeed_error* isofeed_load_spec(const char* path,
                                 const isofeed_bindings* bindings,
                                 isofeed_dataset** dataset) {
  return Call(
      __func__, {ISOFEED_REQUIRED(path), ISOFEED_REQUIRED(dataset)}, [&] {
        return Give(isofeed::LoadSpec(path, BindingsOrNone(bindings)), dataset);
      });
}

isofeed_error* isofeed_parse_spec(const char* text,
                                  const isofeed_bindings* bindings,
                                  isofeed_dataset** dataset) {
  return Call(__func__, {ISOFEED_REQUIRED(text), ISOFEED_REQUIRED(dataset)},
              [&] {
                return Give(isofeed::ParseSpec(text, BindingsOrNone(bindings)),
                            dataset);
              });
}

isofeed_error* isofeed_load_recorded_dataset(const char* path,
                                             const isofeed_bindings* bindings,
                                             const char* data_root,
                                             isofeed_dataset** dataset) {
  return Call(__func__, {ISOFEED_REQUIRED(path), ISOFEED_REQUIRED(dataset)},
              [&]() -> absl::Status {
                ISOFEED_ASSIGN_OR_RETURN(const isofeed::Recording recording,
                                         isofeed::Recording::Open(path));
                return Give(recording.LoadDataset(
                                BindingsOrNone(bindings),
                                data_root == nullptr ? "" : data_root),
                            dataset);
              });
}

void isofeed_dataset_free(isofeed_dataset* dataset) { delete dataset; }

isofeed_error* isofeed_dataset_prepare(const isofeed_dataset* dataset,
                                       int32_t task, int32_t tasks,
                                       bool own_share_only, bool* complete) {
  return Call(__func__, {ISOFEED_REQUIRED(dataset)}, [&] {
    const auto result = isofeed::Prepare(
        dataset->value,
        {.task = task, .tasks = tasks, .own_share_only = own_share_only});
    if (result.ok() && complete != nullptr) *complete = result->complete;
    return result.status();
  });
}

isofeed_error* isofeed_dataset_steps_in_epoch(const isofeed_dataset* dataset,
                                              uint64_t epoch, uint64_t* steps) {
  return Call(__func__, {ISOFEED_REQUIRED(dataset), ISOFEED_REQUIRED(steps)},
              [&]() -> absl::Status {
                ISOFEED_ASSIGN_OR_RETURN(*steps,
                                         dataset->value.StepsInEpoch(epoch));
                return absl::OkStatus();
              });
}
