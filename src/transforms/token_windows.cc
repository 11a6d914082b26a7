#include "src/transforms/token_windows.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/load/row_sink.h"

namespace isofeed::internal {

namespace {

class WindowLoader final : public Loader {
 public:
  WindowLoader(Schema schema, LoaderPtr windows, WindowRule rule)
      : Loader(std::move(schema)),
        windows_(std::move(windows)),
        rule_(std::move(rule)),
        stored_width_(SizeOf(windows_->schema()[0].dtype)),
        ids_(IndexOf(kSegmentIds)),
        positions_(IndexOf(kPositions)),
        labels_(IndexOf(kLabels)),
        source_(IndexOf(kSourceId)),
        lengths_(IndexOf(kSegmentLengths)) {}

  void Load(LoadContext& context, absl::Span<const RowRef> rows,
            Columns columns) const override {
    if (!AnyWanted(columns)) return;
    // Without labels, a window is already the row's tokens.
    Cell* const windows = !rule_.labels && columns[0] != nullptr
                              ? columns[0]
                              : context.NewColumn(rows.size());
    windows_->Load(context, rows, {&windows, 1});

    RowSink sink(context, schema(), rows, columns);
    std::vector<LabelledRun> runs;
    std::vector<uint32_t> lengths;
    for (size_t row = 0; row < rows.size(); ++row) {
      if (sink.failed(row)) continue;
      const bool ends_document = FindSegments(windows[row].data, lengths);
      Describe(row, lengths, sink);
      if (!rule_.labels || !(sink.wants(0) || sink.wants(*labels_))) continue;
      const size_t width = SizeOf(rule_.labels->to);
      const auto room_for = [&](size_t feature) {
        return sink.wants(feature)
                   ? sink.Allocate(row, feature, rule_.length * width)
                   : sink.arena().Bytes(rule_.length * width);
      };
      LabelledRun run = {windows[row].data, room_for(0), room_for(*labels_), 0,
                         false};
      for (const uint32_t length : lengths) {
        run.count = length;
        runs.push_back(run);
        run.in += length * stored_width_;
        run.tokens += length * width;
        run.labels += length * width;
      }
      runs.back().has_next = !ends_document;
    }
    if (rule_.labels) WriteLabelledRuns(*rule_.labels, runs);
  }

  std::optional<Origin> OriginOf(size_t /*feature*/,
                                 uint32_t /*leaf*/) const override {
    return std::nullopt;
  }

 private:
  using Index = std::optional<size_t>;

  Index IndexOf(const char* name) const {
    const absl::StatusOr<size_t> index = FindFeature(schema(), name);
    return index.ok() ? Index(*index) : std::nullopt;
  }

  // Returns whether the row's last token ends a document.
  bool FindSegments(const std::byte* window,
                    std::vector<uint32_t>& lengths) const {
    lengths.clear();
    for (size_t left = rule_.length; left > 0; left -= lengths.back()) {
      const size_t end = rule_.end_of_document.empty()
                             ? left
                             : FindToken(window, left, rule_.end_of_document);
      lengths.push_back(std::min(end + 1, left));
      if (end == left) return false;
      window += lengths.back() * stored_width_;
    }
    return true;
  }

  void Describe(size_t row, const std::vector<uint32_t>& lengths,
                RowSink& sink) const {
    const auto numbers = [&](Index feature, size_t count) {
      return feature && sink.wants(*feature)
                 ? reinterpret_cast<int32_t*>(
                       sink.Allocate(row, *feature, count * sizeof(int32_t)))
                 : nullptr;
    };
    if (int32_t* source = numbers(source_, 1)) *source = *rule_.source;
    SegmentWriter writer = {.ids = numbers(ids_, rule_.length),
                            .positions = numbers(positions_, rule_.length),
                            .lengths = numbers(lengths_, lengths.size())};
    int32_t id = 0;
    for (const uint32_t length : lengths) writer.Add(length, ++id, kNoSource);
  }

  LoaderPtr windows_;
  WindowRule rule_;
  size_t stored_width_;
  // Where each feature stands in the schema, if it is in it.
  Index ids_, positions_, labels_, source_, lengths_;
};

}  // namespace

absl::StatusOr<LoaderPtr> MakeWindowLoader(const LoaderPtr& windows,
                                           WindowRule rule) {
  Schema schema = windows->schema();
  schema[0].shape = {rule.length};
  if (rule.has_segments) {
    schema.push_back({kSegmentIds, DType::kInt32, {rule.length}});
    schema.push_back({kPositions, DType::kInt32, {rule.length}});
  }
  if (rule.labels) {
    schema[0].dtype = rule.labels->to;
    schema.push_back({kLabels, rule.labels->to, {rule.length}});
  }
  if (rule.source) schema.push_back({kSourceId, DType::kInt32, {}});
  if (rule.has_segment_lengths)
    schema.push_back({kSegmentLengths, DType::kInt32, {kVariable}});
  ISOFEED_RETURN_IF_ERROR(ValidateSchema(schema));
  return std::make_shared<WindowLoader>(std::move(schema), windows,
                                        std::move(rule));
}

}  // namespace isofeed::internal
