// What concerns the whole process.

#include "src/c/objects.h"

using isofeed::c::Call;

const char* isofeed_version(void) { return ISOFEED_VERSION; }

int32_t isofeed_cuda_device_count(void) { return isofeed::CudaDeviceCount(); }

isofeed_error* isofeed_discover_launch(int32_t* replica, int32_t* replicas,
                                       int32_t* local_rank) {
  return Call(__func__,
              {ISOFEED_REQUIRED(replica), ISOFEED_REQUIRED(replicas),
               ISOFEED_REQUIRED(local_rank)},
              [&]() -> absl::Status {
                ISOFEED_ASSIGN_OR_RETURN(const isofeed::Launch launch,
                                         isofeed::DiscoverLaunch());
                *replica = launch.replica.index;
                *replicas = launch.replica.count;
                *local_rank = launch.local_rank;
                return absl::OkStatus();
              });
}

isofeed_error* isofeed_set_log_sink(isofeed_log_function sink, void* context) {
  return Call(__func__, {}, [&] {
    if (sink == nullptr) {
      isofeed::SetLogSink(nullptr);
    } else {
      isofeed::SetLogSink(
          [=](isofeed::LogLevel level, const std::string& message) {
            sink(context,
                 level == isofeed::LogLevel::kWarning ? ISOFEED_LOG_WARNING
                                                      : ISOFEED_LOG_INFO,
                 message.c_str());
          });
    }
    return absl::OkStatus();
  });
}

isofeed_error* isofeed_set_progress_callback(isofeed_progress_function callback,
                                             void* context) {
  return Call(__func__, {}, [&] {
    if (callback == nullptr) {
      isofeed::SetProgressCallback(nullptr);
    } else {
      isofeed::SetProgressCallback(
          [=](const isofeed::PrepareProgress& progress) {
            callback(context, progress.activity.c_str(), progress.unit.c_str(),
                     progress.done, progress.total);
          });
    }
    return absl::OkStatus();
  });
}
