// Verifying logs, locating records and inspecting files.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "isofeed/isofeed.h"
#include "src/python/parts.h"

namespace isofeed::python {

namespace {

std::vector<std::string> TextsOf(const nb::list& paths) {
  std::vector<std::string> texts;
  for (const nb::handle path : paths)
    texts.push_back(Text(nb::cast<nb::bytes>(path)));
  return texts;
}

// The seed, the recording and the bounds come in `run`.
nb::tuple VerifyLogs(const Dataset& dataset, const nb::list& logs,
                     const IterateOptions& run, bool content,
                     bool all_replicas) {
  const VerifyOptions options = {
      .seed = run.seed,
      .replay = run.replay,
      .content = content,
      .all_replicas = all_replicas,
      .epochs = run.epochs,
      .steps = run.steps == kEndless ? std::nullopt : std::optional(run.steps)};
  const Verdict verdict =
      Interruptibly([dataset, paths = TextsOf(logs), options] {
        return Verify(dataset, paths, options);
      });
  nb::object fault = nb::none();
  if (const std::optional<Fault>& found = verdict.fault)
    fault = nb::make_tuple(found->cause, found->position.epoch,
                           found->position.step, found->replica, found->peer,
                           found->rows, NamesOf({found->description})[0]);
  return nb::make_tuple(verdict.steps, verdict.tally, fault,
                        nb::make_tuple(verdict.end.epoch, verdict.end.step));
}

nb::list LocateRecord(const Dataset& dataset, const std::string& source,
                      uint64_t record, const IterateOptions& options) {
  nb::list sightings;
  for (const Sighting& seen : Interruptibly([=] {
         return Locate(dataset, {source, record}, options);
       }))
    sightings.append(nb::make_tuple(seen.position.epoch, seen.position.step,
                                    seen.replica, seen.row, seen.pass));
  return sightings;
}

nb::tuple FileOfRecord(const Dataset& dataset, const std::string& source,
                       uint64_t record) {
  const RecordOrigin file = Interruptibly([=] {
    return FileOf(dataset, {source, record});
  });
  return nb::make_tuple(NamesOf({file.path})[0], file.record);
}

// The first number that is no format is its own name.
std::vector<std::string> FormatNames() {
  std::vector<std::string> names;
  while (true) {
    std::string name = ToString(static_cast<FileFormat>(names.size()));
    if (name == std::to_string(names.size())) return names;
    names.push_back(std::move(name));
  }
}

nb::tuple InspectFiles(const nb::list& paths, int format, bool raw,
                       const std::vector<std::string>& features,
                       const nb::dict& csv) {
  FilesOptions options = {.format = static_cast<FileFormat>(format),
                          .raw = raw};
  options.csv = {.separator = nb::cast<std::string>(csv["separator"]),
                 .no_header = nb::cast<bool>(csv["no_header"]),
                 .skip_lines = nb::cast<uint64_t>(csv["skip_lines"]),
                 .no_quotes = nb::cast<bool>(csv["no_quotes"]),
                 .decimal_comma = nb::cast<bool>(csv["decimal_comma"])};
  for (const std::string& name : features)
    options.features.push_back({.name = name});
  const FileInfo info = Interruptibly(
      [paths = TextsOf(paths), options] { return Inspect(paths, options); });
  return nb::make_tuple(ToString(info.format), info.files, info.records,
                        SchemaToPython(info.schema), NamesOf(info.classes),
                        NamesOf(info.notes));
}

}  // namespace

void DefineForensics(nb::module_& module) {
  using Cause = Fault::Cause;
  nb::enum_<Cause>(module, "Cause")
      .value("UNKNOWN", Cause::kUnknown)
      .value("OTHER_SEED", Cause::kOtherSeed)
      .value("OTHER_PIPELINE", Cause::kOtherPipeline)
      .value("CHANGED_DATA", Cause::kChangedData)
      .value("DOUBLED_REPLICA", Cause::kDoubledReplica)
      .value("MISSING_REPLICA", Cause::kMissingReplica)
      .value("SKIPPED_STEP", Cause::kSkippedStep)
      .value("REPEATED_STEP", Cause::kRepeatedStep)
      .value("SWAPPED_ROWS", Cause::kSwappedRows)
      .value("DROPPED_ROW", Cause::kDroppedRow)
      .value("REPEATED_ROW", Cause::kRepeatedRow)
      .value("STOPPED_EARLY", Cause::kStoppedEarly)
      .value("PEERS_DIFFER", Cause::kPeersDiffer);
  module.def("verify", VerifyLogs);
  module.def("locate", LocateRecord);
  module.def("file_of", FileOfRecord);
  module.def("format_names", FormatNames);
  module.def("inspect", InspectFiles);
}

}  // namespace isofeed::python
