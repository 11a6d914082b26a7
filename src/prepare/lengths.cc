#include "src/prepare/lengths.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "src/base/features.h"
#include "src/base/interrupt.h"
#include "src/base/status.h"
#include "src/prepare/reachable_rows.h"
#include "src/prepare/values.h"

namespace isofeed::internal {
namespace {

absl::StatusOr<PassResultPtr> RunOverRecords(
    const RecordSource& source, const char* kind, const Provenance& provenance,
    const Stamp& method, const Preparation& preparation,
    std::function<absl::StatusOr<PartResult>(const PassPart&)> compute) {
  return PassResult::Run(
      {.activity = "going through lengths",
       .kind = kind,
       .source = "a table of lengths",
       .store = StoreFor(provenance, source.size()),
       .parts = PartsOfSource(source, method, provenance.positional),
       .compute = std::move(compute)},
      preparation);
}

}  // namespace

uint32_t LengthOfCell(const Schema& schema, Columns cells, size_t row,
                      Arena& /*arena*/) {
  return static_cast<uint32_t>(cells[0][row].size / UnitBytes(schema[0]));
}

absl::StatusOr<ValuesPtr> CopyOfKnownLengths(const RecordSource& source,
                                             size_t feature) {
  // The runs start small, because most sources that know no length say so at
  // the first.
  std::vector<uint32_t> lengths;
  for (uint64_t first = 0; first < source.size(); first = lengths.size()) {
    ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
    lengths.resize(std::min(source.size(),
                            first + std::min<uint64_t>(first + 1, 1 << 16)));
    if (!source.lengths()->CopyLengths(feature, first,
                                       absl::MakeSpan(lengths).subspan(first)))
      return nullptr;
    lengths.reserve(source.size());
  }
  return MakePlainValues(std::move(lengths));
}

absl::StatusOr<ValuesPtr> KnownLengthsInPlace(const RecordSourcePtr& source,
                                              size_t feature,
                                              const Provenance& provenance,
                                              const Preparation& preparation) {
  const absl::Status not_known =
      absl::UnimplementedError("the index holds no lengths");
  if (uint32_t first = 0; source->size() > 0 && !source->lengths()->CopyLengths(
                                                    feature, 0, {&first, 1}))
    return nullptr;
  absl::StatusOr<PassResultPtr> pass = RunOverRecords(
      *source, "sums", provenance, provenance.method.With(feature), preparation,
      [&](const PassPart& part) -> absl::StatusOr<PartResult> {
        std::vector<uint32_t> lengths(part.end - part.begin);
        if (!source->lengths()->CopyLengths(feature, part.begin,
                                            absl::MakeSpan(lengths)))
          return not_known;
        ISOFEED_RETURN_IF_ERROR(
            source->stored()->ConfirmReads(/*thorough=*/false));
        return PartResult{{}, PackValues(lengths).summary};
      });
  if (pass.status() == not_known) return nullptr;
  ISOFEED_RETURN_IF_ERROR(pass.status());
  return MakeIndexedLengths(source, feature, *std::move(pass));
}

absl::StatusOr<ValuesPtr> MappedValues(
    const RecordValues& values, const std::function<uint32_t(uint32_t)>& rule,
    const RecordSource& source, const Provenance& provenance,
    const Preparation& preparation) {
  const auto mapped = [&](uint64_t begin, uint64_t end) {
    std::vector<uint32_t> run(end - begin);
    values.Copy(begin, absl::MakeSpan(run));
    for (uint32_t& value : run) value = rule(value);
    return run;
  };
  if (values.plain() != nullptr || values.size() == 0)
    return MakePlainValues(mapped(0, values.size()));
  ISOFEED_ASSIGN_OR_RETURN(
      PassResultPtr pass,
      RunOverRecords(source, "table", provenance, provenance.method,
                     preparation, [&](const PassPart& part) {
                       return PackValues(mapped(part.begin, part.end));
                     }));
  return MakePackedValues(std::move(pass));
}

absl::StatusOr<std::optional<uint64_t>> FirstRecordLongerThan(
    uint64_t limit, const RecordTable& lengths, const LeafToMeasure& leaf,
    const Preparation& preparation) {
  const RecordTable::Leaf& own =
      lengths.leaves()[leaf.leaf - lengths.first_leaf()];
  if ((own.values != nullptr ? own.values->max() : own.constant) <= limit)
    return std::nullopt;
  const ReachableRows reachable(leaf.root, leaf.leaf);
  ISOFEED_ASSIGN_OR_RETURN(
      const PassResultPtr pass,
      RunOverRecords(
          leaf.source, "too-long", leaf.provenance,
          leaf.provenance.method.With(limit), preparation,
          [&](const PassPart& part) -> absl::StatusOr<PartResult> {
            ISOFEED_ASSIGN_OR_RETURN(const Rows rows,
                                     reachable.Of(part.begin, part.end));
            std::vector<uint32_t> values;
            lengths.Gather(rows, values);
            const auto found =
                std::find_if(values.begin(), values.end(),
                             [&](uint32_t value) { return value > limit; });
            if (found == values.end()) return PartResult{};
            return PartResult{
                {}, {rows[found - values.begin()][0].record - part.begin}};
          }));
  for (size_t part = 0; part < pass->parts().size(); ++part) {
    if (!pass->summary(part).empty())
      return pass->parts()[part].begin + pass->summary(part)[0];
  }
  return std::nullopt;
}

}  // namespace isofeed::internal
