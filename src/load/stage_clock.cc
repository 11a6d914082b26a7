#include "src/load/stage_clock.h"

#include <memory>

#include "src/base/clock.h"

namespace isofeed::internal {

namespace {

thread_local StageTimer* innermost_timer = nullptr;

class TimedLoader final : public Loader {
 public:
  TimedLoader(LoaderPtr loader, std::string stage)
      : Loader(loader->schema()),
        loader_(std::move(loader)),
        stage_(std::move(stage)) {}

  void Load(LoadContext& context, absl::Span<const RowRef> rows,
            Columns columns) const override {
    const StageTimer timer(context.setting().stage_totals, stage_);
    loader_->Load(context, rows, columns);
  }

  bool LoadDense(absl::Span<const Piece> rows,
                 absl::Span<std::byte* const> columns) const override {
    return loader_->LoadDense(rows, columns);
  }

  std::optional<Origin> OriginOf(size_t feature, uint32_t leaf) const override {
    return loader_->OriginOf(feature, leaf);
  }

  bool BorrowsAll(size_t feature) const override {
    return loader_->BorrowsAll(feature);
  }

  std::vector<const DeviceStage*> DeviceStagesOf(
      size_t feature) const override {
    return loader_->DeviceStagesOf(feature);
  }

 private:
  LoaderPtr loader_;
  std::string stage_;
};

}  // namespace

void StageTotals::Add(std::string_view stage, int64_t nanoseconds) {
  const std::lock_guard lock(mutex_);
  auto place = places_.find(stage);
  if (place == places_.end()) {
    times_.emplace_back(stage, 0);
    place = places_.emplace(stage, times_.size() - 1).first;
  }
  times_[place->second].second += nanoseconds;
}

StageTotals::Times StageTotals::Read() const {
  const std::lock_guard lock(mutex_);
  return times_;
}

void StageTimer::Start() {
  outer_ = std::exchange(innermost_timer, this);
  started_ = ClockNanoseconds();
}

void StageTimer::Stop() {
  const int64_t elapsed = ClockNanoseconds() - started_;
  innermost_timer = outer_;
  if (outer_ != nullptr) outer_->inner_nanoseconds_ += elapsed;
  totals_->Add(stage_, elapsed - inner_nanoseconds_);
}

LoaderPtr MakeTimedLoader(LoaderPtr loader, std::string stage) {
  return std::make_shared<TimedLoader>(std::move(loader), std::move(stage));
}

}  // namespace isofeed::internal
