#include "tests/formats/reading.h"

#include <numeric>
#include <stdexcept>

#include "src/base/features.h"
#include "src/formats/opening/source.h"

namespace isofeed {

namespace {

std::shared_ptr<internal::OpenContext> ContextFor(const FilesOptions& options) {
  return std::make_shared<internal::OpenContext>(options);
}

SourcePtr SourceOrThrow(const absl::StatusOr<SourcePtr>& source) {
  if (!source.ok()) throw std::runtime_error(ErrorOf(source));
  return *source;
}

}  // namespace

Loaded Load(const internal::RecordSource& source,
            const std::vector<uint64_t>& records) {
  const Schema& schema = source.schema();
  internal::LoadContext context;
  context.Start(0, 0, {}, records.size());
  std::vector<internal::RowRef> rows;
  for (uint32_t i = 0; i < records.size(); ++i) rows.push_back({nullptr, 0, i});
  std::vector<internal::Cell*> columns(schema.size());
  for (internal::Cell*& column : columns)
    column = context.NewColumn(rows.size());
  internal::RowSink sink(context, schema, rows, columns);
  std::vector<internal::Piece> pieces;
  pieces.reserve(records.size());
  for (const uint64_t record : records) pieces.push_back({.record = record});
  source.stored()->ReadAhead(pieces, internal::FeatureSet(schema.size(), true));
  source.Read(records, sink);

  Loaded loaded = {std::vector<Strings>(schema.size(), Strings(rows.size())),
                   std::vector<absl::Status>(rows.size())};
  for (const auto& [row, status] : context.errors())
    loaded.status[row] = status;
  for (size_t feature = 0; feature < schema.size(); ++feature) {
    const size_t unit = internal::UnitBytes(schema[feature]);
    for (size_t row = 0; row < rows.size(); ++row) {
      if (sink.failed(row)) continue;
      const internal::Cell& cell = columns[feature][row];
      if (cell.size == internal::Cell::kUnwritten ||
          (schema[feature].is_variable() ? cell.size % unit != 0
                                         : cell.size != unit)) {
        throw std::logic_error("a cell does not fit " +
                               ToString({schema[feature]}));
      }
      if (cell.size > 0)
        loaded.cells[feature][row].assign(
            reinterpret_cast<const char*>(cell.data), cell.size);
    }
  }
  return loaded;
}

Loaded LoadAll(const internal::RecordSource& source) {
  std::vector<uint64_t> records(source.size());
  std::iota(records.begin(), records.end(), 0);
  return Load(source, records);
}

std::optional<std::vector<uint32_t>> LengthsOf(const SourcePtr& source,
                                               size_t feature) {
  std::vector<uint32_t> lengths(source->size());
  if (!source->lengths()->CopyLengths(feature, 0, absl::MakeSpan(lengths)))
    return std::nullopt;
  return lengths;
}

Strings Column(const SourcePtr& source, const std::string& feature) {
  const absl::StatusOr<size_t> index =
      internal::FindFeature(source->schema(), feature);
  if (!index.ok()) throw std::runtime_error(ErrorOf(index));
  const Loaded loaded = LoadAll(*source);
  for (const absl::Status& status : loaded.status) {
    if (!status.ok()) throw std::runtime_error(ErrorOf(status));
  }
  return loaded.cells[*index];
}

absl::StatusOr<SourcePtr> FilesTest::TryOpen(const Paths& paths,
                                             FilesOptions options) const {
  if (options.io.cache_dir.empty()) options.io.cache_dir = cache_.path();
  return internal::OpenFileSource(paths, dir_.path(), ContextFor(options));
}

absl::StatusOr<SourcePtr> FilesTest::TryTokens(const Paths& paths,
                                               TokensOptions options) const {
  options.io.cache_dir = cache_.path();
  return internal::OpenTokenSource(paths, dir_.path(), options,
                                   ContextFor({.io = options.io}));
}

SourcePtr FilesTest::Open(const Paths& paths,
                          const FilesOptions& options) const {
  return SourceOrThrow(TryOpen(paths, options));
}

SourcePtr FilesTest::OpenTokens(const Paths& paths,
                                const TokensOptions& options) const {
  return SourceOrThrow(TryTokens(paths, options));
}

std::string FilesTest::Warnings(const Paths& paths,
                                const FilesOptions& options) const {
  testing::internal::CaptureStderr();
  const absl::StatusOr<SourcePtr> source = TryOpen(paths, options);
  std::string warnings = testing::internal::GetCapturedStderr();
  SourceOrThrow(source);
  return warnings;
}

std::string FilesTest::Refusal(const std::string& name,
                               const std::string& bytes,
                               const FilesOptions& options) const {
  dir_.Write(name, bytes);
  return ErrorOf(TryOpen(name, options));
}

}  // namespace isofeed
