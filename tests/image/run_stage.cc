#include "tests/image/run_stage.h"

#include <cstring>
#include <memory>
#include <optional>

#include "google/protobuf/text_format.h"
#include "isofeed/proto/image.pb.h"
#include "src/base/status.h"
#include "src/image/image_stage.h"

namespace isofeed::image_testing {

namespace {

constexpr uint64_t kRunSeed = 7;
constexpr uint64_t kRunStageId = 11;
constexpr uint64_t kRunLeaves[] = {13};

class CellLoader final : public internal::Loader {
 public:
  CellLoader(const Schema& schema, const std::vector<std::string>& cells)
      : Loader(schema) {
    // Exact allocations, so that a sanitizer sees any read beyond them.
    for (const std::string& cell : cells)
      cells_.emplace_back(cell.begin(), cell.end());
  }

  void Load(internal::LoadContext& /*context*/,
            absl::Span<const internal::RowRef> rows,
            internal::Columns columns) const override {
    for (internal::Cell* column : columns) {
      for (size_t row = 0; row < rows.size(); ++row) {
        column[row] = {reinterpret_cast<std::byte*>(cells_[row].data()),
                       cells_[row].size()};
      }
    }
  }

  std::optional<Origin> OriginOf(size_t /*feature*/,
                                 uint32_t /*leaf*/) const override {
    return std::nullopt;
  }

 private:
  mutable std::vector<std::vector<char>> cells_;
};

Picture PictureAt(const Schema& schema, internal::Columns columns, size_t row) {
  int64_t shape[3] = {0, 0, 1};
  if (schema[0].is_variable()) {
    std::memcpy(shape, columns.back()[row].data, sizeof(shape));
  } else {
    std::memcpy(shape, schema[0].shape.data(),
                schema[0].shape.size() * sizeof(int64_t));
  }
  const internal::Cell& cell = columns[0][row];
  return {static_cast<int>(shape[0]),
          static_cast<int>(shape[1]),
          static_cast<int>(shape[2]),
          {reinterpret_cast<const char*>(cell.data), cell.size}};
}

}  // namespace

absl::StatusOr<StageRun> RunStage(const std::string& spec, const Schema& schema,
                                  const std::vector<std::string>& cells) {
  proto::Image image;
  if (!google::protobuf::TextFormat::ParseFromString(spec, &image))
    return internal::Invalid("cannot parse ", spec);
  ISOFEED_ASSIGN_OR_RETURN(
      const auto loader,
      internal::MakeImageLoader(std::make_shared<CellLoader>(schema, cells),
                                image, kRunStageId));

  std::vector<internal::Piece> pieces(cells.size());
  std::vector<internal::RowRef> rows;
  for (uint32_t row = 0; row < cells.size(); ++row) {
    pieces[row].record = row;
    rows.push_back({&pieces[row], 1, row});
  }
  internal::LoadContext context;
  context.Start(kRunSeed, /*epoch=*/0, kRunLeaves, rows.size());
  std::vector<internal::Cell*> columns(loader->schema().size());
  for (auto& column : columns) column = context.NewColumn(rows.size());
  loader->Load(context, rows, columns);

  StageRun run = {loader->schema(), {}, context.used_random()};
  run.rows.resize(rows.size());
  for (const auto& [row, status] : context.errors()) run.rows[row] = status;
  for (uint32_t row = 0; row < rows.size(); ++row) {
    if (!context.failed(row))
      run.rows[row] = PictureAt(run.schema, columns, row);
  }
  return run;
}

Rng RngOf(uint64_t record) {
  internal::LoadContext context;
  context.Start(kRunSeed, /*epoch=*/0, kRunLeaves, 1);
  const internal::Piece piece = {.record = record};
  return Rng(context.RandomKey(kRunStageId), context.Identity({&piece, 1, 0}));
}

absl::StatusOr<Picture> RunOn(const std::string& file,
                              const std::string& spec) {
  ISOFEED_ASSIGN_OR_RETURN(const StageRun run,
                           RunStage(spec, EncodedSchema(), {file}));
  return run.rows[0];
}

absl::StatusOr<Picture> RunOn(const Picture& picture, const std::string& spec) {
  ISOFEED_ASSIGN_OR_RETURN(const StageRun run,
                           RunStage(spec, SchemaOf(picture), {picture.bytes}));
  return run.rows[0];
}

}  // namespace isofeed::image_testing
