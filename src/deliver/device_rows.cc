#include "src/deliver/device_rows.h"

#include <algorithm>
#include <tuple>

#include "src/deliver/slot.h"

namespace isofeed::internal {

bool DeviceRows::Chunk::Wants(const DeviceStage& stage, uint32_t row_id) const {
  return rows_.ColumnOf(stage) < rows_.format_->device_columns.size() &&
         rows_.held_back_[first_row_ + row_id] == 0;
}

std::byte* DeviceRows::Chunk::Reserve(size_t job_bytes,
                                      size_t workspace_bytes) {
  if (workspace_bytes > rows_.workspace_bytes_) return nullptr;
  job_bytes = AlignUp(job_bytes, kJobAlignment);
  const size_t offset = rows_.wanted_bytes_.fetch_add(job_bytes);
  return offset + job_bytes <= rows_.buffer_.size() ? &rows_.buffer_[offset]
                                                    : nullptr;
}

void DeviceRows::Chunk::Add(const DeviceStage& stage, uint32_t row_id,
                            const std::byte* job) {
  rows_.entries_[rows_.ColumnOf(stage) * rows_.rows() + first_row_ + row_id] = {
      &stage, job};
  ++rows_.count_;
}

size_t DeviceRows::ColumnOf(const DeviceStage& stage) const {
  const auto& columns = format_->device_columns;
  return std::find_if(columns.begin(), columns.end(),
                      [&](const DeviceColumn& column) {
                        return std::ranges::count(column.stages, &stage) > 0;
                      }) -
         columns.begin();
}

void DeviceRows::Open(const BatchFormat& format, size_t rows,
                      absl::Span<std::byte> buffer, size_t workspace_bytes,
                      bool again) {
  format_ = &format;
  buffer_ = buffer;
  workspace_bytes_ = workspace_bytes;
  entries_.assign(rows * format.device_columns.size(), {});
  if (!again) held_back_.assign(rows, 0);
  count_ = 0;
  wanted_bytes_ = AlignUp(entries_.size() *
                          (sizeof(DeviceTask) + sizeof(JobOutline::tiles)));
}

const std::vector<DeviceLaunch>& DeviceRows::Schedule(const BatchSlice& slice,
                                                      Places places) {
  order_.clear();
  for (uint32_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].stage != nullptr) order_.push_back(i);
  }
  const auto program = [&](uint32_t i) { return entries_[i].stage->program(); };
  std::ranges::sort(order_, {}, [&](uint32_t i) {
    return std::tuple(program(i), ~entries_[i].outline().cost, i);
  });

  launches_.clear();
  for (size_t begin = 0, end = 0; begin < order_.size(); begin = end) {
    for (size_t used = 0; end < order_.size(); ++end) {
      const Entry& entry = entries_[order_[end]];
      if (used + entry.outline().workspace_bytes > workspace_bytes_ ||
          program(order_[end]) != program(order_[begin]))
        break;
      const BatchSlice::Place& place =
          slice.places[format_->device_columns[order_[end] / rows()].feature];
      tasks()[end] = {.job = places.jobs + (entry.job - buffer_.data()),
                      .workspace = places.workspace + used,
                      .out = places.slice + place.offset +
                             order_[end] % rows() * place.row_bytes,
                      .refused = 0};
      used += entry.outline().workspace_bytes;
    }
    ScheduleWave(begin, end, places.jobs);
  }
  return launches_;
}

void DeviceRows::ScheduleWave(size_t begin, size_t end,
                              std::byte* device_jobs) {
  for (int step = 0; step < kMaxDeviceSteps; ++step) {
    const size_t offset =
        answer_bytes() + (step * count() + begin) * sizeof(uint32_t);
    auto* const first_tiles = reinterpret_cast<uint32_t*>(&buffer_[offset]);
    uint32_t tiles = 0;
    for (size_t i = begin; i < end; ++i) {
      first_tiles[i - begin] = tiles;
      tiles += entries_[order_[i]].outline().tiles[step];
    }
    if (tiles == 0) continue;
    launches_.push_back(
        {.program = entries_[order_[begin]].stage->program(),
         .step = step,
         .tasks = reinterpret_cast<DeviceTask*>(device_jobs) + begin,
         .task_count = static_cast<uint32_t>(end - begin),
         .first_tiles = reinterpret_cast<uint32_t*>(device_jobs + offset),
         .tile_count = tiles});
  }
}

void DeviceRows::RunOnHost(const BatchSlice& slice, std::byte* workspace) {
  for (const DeviceLaunch& launch :
       Schedule(slice, {buffer_.data(), slice.host, workspace}))
    entries_[order_[launch.tasks - tasks()]].stage->RunOnHost(launch);
}

void DeviceRows::FindUnwritten(const BatchSlice& slice,
                               std::vector<ByteRange>& ranges) const {
  // Copying fewer bytes than this takes less time than starting another copy.
  constexpr size_t kShortestRange = size_t{128} << 10;
  ranges.clear();
  for (size_t column = 0; column < format_->device_columns.size(); ++column) {
    const BatchSlice::Place& place =
        slice.places[format_->device_columns[column].feature];
    for (size_t begin = 0, end = 0; begin < rows(); begin = ++end) {
      while (end < rows() && entries_[column * rows() + end].stage != nullptr)
        ++end;
      if ((end - begin) * place.row_bytes >= kShortestRange)
        ranges.push_back({place.offset + begin * place.row_bytes,
                          place.offset + end * place.row_bytes});
    }
  }
}

bool DeviceRows::HoldBackAll() {
  std::ranges::fill(held_back_, 1);
  return count() > 0;
}

bool DeviceRows::HoldBackMasked(const BatchSlice& slice) {
  bool any = false;
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].stage == nullptr || slice.host[i % rows()] != std::byte{0})
      continue;
    held_back_[i % rows()] = 1;
    any = true;
  }
  return any;
}

bool DeviceRows::HoldBackRefused() {
  bool any = false;
  for (size_t task = 0; task < count(); ++task) {
    if (tasks()[task].refused == 0) continue;
    held_back_[order_[task] % rows()] = 1;
    any = true;
  }
  return any;
}

}  // namespace isofeed::internal
