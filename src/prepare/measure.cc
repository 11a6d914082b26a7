#include "src/prepare/measure.h"

#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "src/base/features.h"
#include "src/base/float_mode.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/prepare/chunks.h"
#include "src/prepare/reachable_rows.h"
#include "src/prepare/values.h"

namespace isofeed::internal {

namespace {

constexpr char kRandomDraws[] =
    "comes after random draws, and would change each epoch";

// In a part's summary, this bit marks a record that was forgiven for being
// masked.
constexpr uint64_t kMaskedBit = uint64_t{1} << 63;

// Loads the measured features, or all of them, and returns the measured ones.
Columns LoadMeasured(const Measurement& measurement,
                     absl::Span<const RowRef> rows, bool all_features,
                     LoadContext& context) {
  const auto columns =
      context.arena().Array<Cell*>(measurement.loader->schema().size());
  for (Cell*& column : columns)
    column = all_features ? context.NewColumn(rows.size()) : nullptr;
  const auto measured =
      context.arena().Array<Cell*>(measurement.features.size());
  for (size_t i = 0; i < measured.size(); ++i)
    measured[i] = columns[measurement.features[i]] =
        context.NewColumn(rows.size());
  context.set_lengths_only(measurement.lengths_only && !all_features);
  measurement.loader->Load(context, rows, columns);
  return measured;
}

// An error of the storage says nothing about the record, and may pass.
bool IsAboutTheRecord(const absl::Status& status) {
  return absl::IsDataLoss(status) || absl::IsInvalidArgument(status) ||
         absl::IsUnknown(status) || absl::IsOutOfRange(status) ||
         absl::IsInternal(status);
}

class LeafMeasurer {
 public:
  LeafMeasurer(const Measurement& measurement, const LeafToMeasure& leaf,
               Progress& progress)
      : measurement_(measurement),
        leaf_(leaf),
        progress_(progress),
        reachable_(leaf.root, leaf.leaf) {}

  absl::StatusOr<PartResult> MeasurePart(const PassPart& part) const {
    std::call_once(logged_, [&] {
      LogInfo(absl::StrCat("reading {",
                           ToString(Subschema(measurement_.loader->schema(),
                                              measurement_.features)),
                           "} of every record, to plan with"));
    });
    ISOFEED_ASSIGN_OR_RETURN(const Rows rows,
                             reachable_.Of(part.begin, part.end));
    progress_.Advance(part.end - part.begin - rows.size());
    if (rows.size() == 0) return PackValues({});

    std::vector<uint32_t> values(part.end - part.begin);
    std::mutex mutex;
    std::set<uint64_t> forgiven;
    ISOFEED_RETURN_IF_ERROR(ForEachChunk(
        rows.size(), measurement_.least_rows,
        [&](uint64_t begin, uint64_t end) -> absl::Status {
          std::vector<RowRef> refs;
          for (uint32_t id = 0; id < end - begin; ++id)
            refs.push_back({rows[begin + id].data(),
                            static_cast<uint32_t>(rows[begin + id].size()),
                            id});
          ISOFEED_ASSIGN_OR_RETURN(
              auto numbers, MeasureRows(measurement_, refs, leaf_.leaf_ids));
          for (const RowRef& row : refs) {
            const uint64_t record = row.pieces->record;
            absl::StatusOr<uint32_t>& number = numbers[row.id];
            if (!number.ok()) {
              ISOFEED_ASSIGN_OR_RETURN(const std::optional<uint64_t> mark,
                                       Forgive(row, number));
              const std::lock_guard lock(mutex);
              if (mark.has_value())
                forgiven.insert((record - part.begin) | *mark);
            }
            values[record - part.begin] = number.value_or(1);
          }
          progress_.Advance(refs.size());
          return absl::OkStatus();
        }));
    // Mapped bytes that have changed must not be stored as the file's.
    if (const StoredRecords* stored = leaf_.source.stored())
      ISOFEED_RETURN_IF_ERROR(stored->ConfirmReads(/*thorough=*/false));
    PartResult result = PackValues(values);
    result.summary.insert(result.summary.end(), forgiven.begin(),
                          forgiven.end());
    return result;
  }

 private:
  // For a row that has failed: the error to report, or how to mark the record
  // that is let off. It gives no mark, and sets `number`, if the fault was a
  // passing one.
  absl::StatusOr<std::optional<uint64_t>> Forgive(
      RowRef row, absl::StatusOr<uint32_t>& number) const {
    constexpr int kFurtherAttempts = 2;
    const uint64_t record = row.pieces->record;
    const bool masked = leaf_.masked.contains(record);
    const auto forgivable = [&] {
      return masked ? IsAboutTheRecord(number.status())
                    : measurement_.masks_bad_records &&
                          absl::IsDataLoss(number.status());
    };
    row.id = 0;
    for (int attempt = 0; attempt < kFurtherAttempts && forgivable();
         ++attempt) {
      ISOFEED_ASSIGN_OR_RETURN(
          auto again, MeasureRows(measurement_, {&row, 1}, leaf_.leaf_ids));
      number = again[0];
    }
    if (number.ok()) return std::nullopt;
    if (forgivable()) return masked ? kMaskedBit : 0;
    return At(number.status(), "record ", record, " of \"", leaf_.name, "\"");
  }

  const Measurement& measurement_;
  const LeafToMeasure& leaf_;
  Progress& progress_;
  ReachableRows reachable_;
  mutable std::once_flag logged_;
};

}  // namespace

bool IsAboutRandomDraws(const absl::Status& status) {
  return absl::StrContains(status.message(), kRandomDraws);
}

absl::StatusOr<std::vector<absl::StatusOr<uint32_t>>> MeasureRows(
    const Measurement& measurement, absl::Span<const RowRef> rows,
    absl::Span<const uint64_t> leaf_ids) {
  const StandardFloatMode mode;
  LoadContext context;
  context.Start(0, 0, leaf_ids, rows.size());
  Columns cells =
      LoadMeasured(measurement, rows, measurement.loads_all_features, context);
  // The draws may have gone only into features that are not measured.
  if (measurement.loads_all_features && context.ForgetRandom())
    cells = LoadMeasured(measurement, rows, /*all_features=*/false, context);
  if (context.used_random())
    return Invalid("what it plans with ", kRandomDraws,
                   "; move the random stage after this one",
                   measurement.lengths_only
                       ? ", or if that is a map that keeps lengths, say so "
                         "with `keeps_lengths`"
                       : "");

  const Schema schema =
      Subschema(measurement.loader->schema(), measurement.features);
  std::vector<absl::StatusOr<uint32_t>> numbers;
  numbers.reserve(rows.size());
  for (size_t row = 0; row < rows.size(); ++row) {
    numbers.push_back(
        context.failed(rows[row].id)
            ? context.ErrorOf(rows[row].id)
            : measurement.measure(schema, cells, row, context.arena()));
  }
  return numbers;
}

absl::StatusOr<MeasuredLeaf> MeasureLeaf(const Measurement& measurement,
                                         const LeafToMeasure& leaf,
                                         const Preparation& preparation) {
  const Stamp method =
      leaf.provenance.method.With(measurement.masks_bad_records ? 1 : 0);
  Pass pass = {
      .activity = absl::StrCat("reading \"", leaf.name, "\" to plan with"),
      .kind = "table",
      .source = absl::StrCat("source \"", leaf.name, "\""),
      .store = StoreFor(leaf.provenance, leaf.source.size()),
      .parts = PartsOfSource(leaf.source, method, leaf.provenance.positional),
      .threads_inside = true};
  Stamp all = method;
  for (PassPart& part : pass.parts) {
    for (auto record = leaf.masked.lower_bound(part.begin);
         record != leaf.masked.end() && *record < part.end; ++record)
      part.stamp = part.stamp.With(*record - part.begin);
    all = all.With(part.stamp);
  }
  const LeafMeasurer measurer(measurement, leaf, *preparation.progress);
  pass.compute = [&](const PassPart& part) {
    return measurer.MeasurePart(part);
  };
  ISOFEED_ASSIGN_OR_RETURN(
      const std::shared_ptr<const void> result,
      Remembered(leaf.provenance, all,
                 [&]() -> absl::StatusOr<std::shared_ptr<const void>> {
                   return PassResult::Run(std::move(pass), preparation);
                 }));

  MeasuredLeaf measured;
  measured.pass = std::static_pointer_cast<const PassResult>(result);
  measured.values = MakePackedValues(measured.pass);
  for (size_t part = 0; part < measured.pass->parts().size(); ++part) {
    for (const uint64_t word : absl::MakeConstSpan(measured.pass->summary(part))
                                   .subspan(kValuesSummaryWords)) {
      measured.needed_masks = measured.needed_masks || (word & kMaskedBit) != 0;
      if ((word & kMaskedBit) == 0)
        measured.bad_records.push_back(measured.pass->parts()[part].begin +
                                       word);
    }
  }
  return measured;
}

}  // namespace isofeed::internal
