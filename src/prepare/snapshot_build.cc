#include "src/prepare/snapshot_build.h"

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "src/base/log.h"
#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/base/thresholds.h"
#include "src/formats/snapshot/snapshot_layout.h"
#include "src/prepare/snapshot_inputs.h"

namespace isofeed::internal {
namespace {

// A part's folder starts with so many digits of its recipe.
constexpr size_t kRecipeDigits = 8;

// A part with fewer rows is too small to be worth all threads, or a look at
// every file.
constexpr uint64_t kRowsForAllThreads = 1024;

struct PlannedPart {
  // The rows from `begin` to below `end` go into it.
  uint64_t begin;
  uint64_t end;
  // The input whose first rows these are, or null.
  SnapshotInput* first_of;
  // Only its folder is set until the part is known to be finished.
  proto::SnapshotPart note = {};
  bool finished = false;
};

// It depends on nothing but the size of the input, so that any number of tasks
// make the same parts.
uint64_t RowsInEachPart(uint64_t rows, uint64_t file_bytes) {
  constexpr uint64_t kMostInputBytes = uint64_t{256} << 20;
  constexpr uint64_t kPartsWithoutFiles = 64;
  constexpr uint64_t kFewestRows = 1024;
  const uint64_t wanted =
      file_bytes > 0
          ? DivideRoundingUp(rows,
                             DivideRoundingUp(file_bytes, kMostInputBytes))
          : std::max(kFewestRows, DivideRoundingUp(rows, kPartsWithoutFiles));
  return std::min(wanted, CurrentThresholds().part_records);
}

absl::Status RecipeError(const WantedSnapshot& wanted,
                         const proto::SnapshotManifest& old) {
  const auto [was, is] =
      std::mismatch(old.stages().begin(), old.stages().end(),
                    wanted.stages.begin(), wanted.stages.end());
  return Refused(
      wanted.folder,
      ": this snapshot is stale, because other stages or code made it (it had ",
      was == old.stages().end() ? "no more" : *was, " where there now is ",
      is == wanted.stages.end() ? "no more" : *is,
      "); remove the folder to make it anew, or give another path");
}

class SnapshotBuilder {
 public:
  SnapshotBuilder(const WantedSnapshot& wanted, const Preparation& preparation)
      : wanted_(wanted),
        folder_(wanted.folder),
        file_system_(FileSystemOf(folder_)),
        preparation_(preparation) {}

  absl::StatusOr<SnapshotState> Run() {
    ISOFEED_ASSIGN_OR_RETURN(const std::string work, WhatIsWrong());
    if (work.empty()) return SnapshotState::kWasReady;
    LogInfo(absl::StrCat(folder_, ": making this snapshot, because ", work));
    absl::StatusOr<RowsToStore> rows = wanted_.rows();
    ISOFEED_RETURN_IF_ERROR(At(rows.status(), folder_,
                               ": this snapshot must be made, because ", work));
    rows_ = *std::move(rows);
    columns_ = ColumnsFor(rows_.loader->schema());
    ISOFEED_RETURN_IF_ERROR(ClaimFolder());
    PlanParts();
    ISOFEED_RETURN_IF_ERROR(MakeParts());
    if (!std::ranges::all_of(parts_, &PlannedPart::finished))
      return SnapshotState::kWaitsForOtherTasks;
    ISOFEED_RETURN_IF_ERROR(Finish());
    return SnapshotState::kMade;
  }

 private:
  // Empty if the folder can be used as it is.
  absl::StatusOr<std::string> WhatIsWrong() {
    absl::StatusOr<proto::SnapshotManifest> manifest = ReadManifest(folder_);
    if (manifest.ok()) {
      old_ = *manifest;
      if (old_.recipe() != wanted_.recipe.ToHex())
        return RecipeError(wanted_, old_);
    } else if (!absl::IsNotFound(manifest.status()) &&
               !absl::IsDataLoss(manifest.status())) {
      return manifest.status();
    }
    ISOFEED_ASSIGN_OR_RETURN(inputs_,
                             ListSnapshotInputs(wanted_.sources, old_));
    if (!manifest.ok())
      return absl::IsNotFound(manifest.status()) ? "it has no manifest yet"
                                                 : "its manifest is damaged";
    const size_t count = old_.parts_size();
    std::vector<absl::Status> faults(count);
    const size_t checked =
        preparation_.is_explicit ? OwnPieces(preparation_, count) : 0;
    preparation_.progress->Start("checking the snapshot",
                                 Progress::Unit::kRecords,
                                 RecordsInOwnOldParts(checked));
    ISOFEED_RETURN_IF_ERROR(ParallelFor(count, [&](size_t turn) {
      const size_t part = PieceInTurn(preparation_, count, turn);
      faults[part] = CheckOldPart(old_.parts(static_cast<int>(part)),
                                  /*every_byte=*/turn < checked);
      return absl::IsFailedPrecondition(faults[part]) ? absl::OkStatus()
                                                      : faults[part];
    }));
    std::string wrong = ChangeInInputs(inputs_, old_);
    for (int part = 0; part < old_.parts_size(); ++part) {
      if (faults[part].ok()) continue;
      const std::string fault(
          faults[part].message().substr(0, faults[part].message().rfind(';')));
      if (damaged_.empty()) LogWarning(fault);
      damaged_.insert(old_.parts(part).folder());
      if (wrong.empty()) wrong = fault;
    }
    return wrong;
  }

  uint64_t RecordsInOwnOldParts(size_t own) const {
    uint64_t records = 0;
    for (size_t turn = 0; turn < own; ++turn)
      records += old_.parts(static_cast<int>(PieceInTurn(
                                preparation_, old_.parts_size(), turn)))
                     .records();
    return records;
  }

  absl::Status CheckOldPart(const proto::SnapshotPart& part,
                            bool every_byte) const {
    ISOFEED_ASSIGN_OR_RETURN(const auto versions,
                             FindPartFiles(folder_, old_.columns(), part));
    if (!every_byte) return absl::OkStatus();
    ISOFEED_ASSIGN_OR_RETURN(const std::vector<FilePtr> files,
                             OpenPartFiles(versions, part));
    for (const FilePtr& file : files) ISOFEED_RETURN_IF_ERROR(file->CheckAll());
    preparation_.progress->Advance(part.records());
    return absl::OkStatus();
  }

  // A folder that holds anything else is refused, so that a slip of the hand
  // mixes nothing into it.
  absl::Status ClaimFolder() const {
    const absl::StatusOr<std::vector<FolderEntry>> entries =
        file_system_.List(folder_);
    if (!entries.ok() && !absl::IsNotFound(entries.status()))
      return entries.status();
    std::string stranger;
    for (const FolderEntry& entry :
         entries.value_or(std::vector<FolderEntry>())) {
      if (entry.name == kSnapshotMarker) return absl::OkStatus();
      if (!entry.name.starts_with('.') && entry.name != "lost+found")
        stranger = entry.name;
    }
    if (!stranger.empty() && old_.recipe().empty())
      return Invalid(folder_, ": holds ", stranger,
                     ", and is not a snapshot; give a folder that is empty or "
                     "does not exist");
    return WriteWholeFile(JoinPath(folder_, kSnapshotMarker),
                          "This folder is an isofeed snapshot. Once it is "
                          "finished, manifest.json describes it.\n");
  }

  void PlanParts() {
    const Stamp method = wanted_.recipe.With(ToString(rows_.loader->schema()));
    if (rows_.by_file) {
      uint64_t begin = 0;
      for (SnapshotInput& input : inputs_) {
        const uint64_t bytes =
            input.source->stored() != nullptr ? input.note.bytes() : 0;
        AddParts(begin, input.note.records(), bytes,
                 method.With(input.note.stamp()), &input);
        begin += input.note.records();
      }
      return;
    }
    Stamp all = method;
    for (const SnapshotInput& input : inputs_)
      all = all.With(input.note.stamp());
    AddParts(0, *rows_.root->traits().size, 0, all, nullptr);
  }

  void AddParts(uint64_t begin, uint64_t rows, uint64_t file_bytes,
                const Stamp& stamp, SnapshotInput* input) {
    const uint64_t size = RowsInEachPart(rows, file_bytes);
    for (uint64_t first = 0; first < rows; first += size) {
      const uint64_t end = std::min(rows, first + size);
      parts_.push_back(
          {begin + first, begin + end, first == 0 ? input : nullptr});
      parts_.back().note.set_folder(
          absl::StrCat(wanted_.recipe.ToHex().substr(0, kRecipeDigits), "-",
                       stamp.With(first).With(end).ToHex()));
    }
  }

  absl::Status MakeParts() {
    const size_t count = parts_.size();
    const size_t taken = preparation_.leaves_other_shares
                             ? OwnPieces(preparation_, count)
                             : count;
    const auto in_turn = [&](size_t turn) -> PlannedPart& {
      return parts_[PieceInTurn(preparation_, count, turn)];
    };
    const auto is_small = [&](size_t turn) {
      return in_turn(turn).end - in_turn(turn).begin < kRowsForAllThreads;
    };
    uint64_t rows = 0;
    for (size_t turn = 0; turn < taken; ++turn)
      rows += in_turn(turn).end - in_turn(turn).begin;
    preparation_.progress->Start("making the snapshot",
                                 Progress::Unit::kRecords, rows);
    // A large part uses all threads by itself, so that a crash loses little.
    // Small ones go side by side.
    for (size_t first = 0, end = 0; first < taken; first = end) {
      end = first + 1;
      while (end < taken && is_small(first) && is_small(end)) ++end;
      ISOFEED_RETURN_IF_ERROR(ParallelFor(end - first, [&](size_t i) {
        return MakePart(in_turn(first + i), /*wait=*/false);
      }));
    }
    for (size_t turn = 0; turn < count; ++turn) {
      if (turn < taken) {
        ISOFEED_RETURN_IF_ERROR(MakePart(in_turn(turn), /*wait=*/true));
      } else if (!IsFinished(in_turn(turn))) {
        break;
      }
    }
    return absl::OkStatus();
  }

  bool IsFinished(PlannedPart& part) const {
    if (part.finished || damaged_.contains(part.note.folder()))
      return part.finished;
    absl::StatusOr<proto::SnapshotPart> note =
        ReadPartNote(FolderOfPart(folder_, part.note));
    if (!note.ok() || note->folder() != part.note.folder() ||
        !FindPartFiles(folder_, columns_, *note).ok())
      return false;
    part.note = *std::move(note);
    preparation_.progress->Advance(part.end - part.begin);
    return part.finished = true;
  }

  // Without `wait`, it leaves a part that another process is making.
  absl::Status MakePart(PlannedPart& part, bool wait) const {
    if (IsFinished(part)) return absl::OkStatus();
    const std::string folder = FolderOfPart(folder_, part.note);
    ISOFEED_ASSIGN_OR_RETURN(const std::unique_ptr<FileLock> lock,
                             wait ? WaitForLock(folder, "a part of a snapshot")
                                  : file_system_.TryLock(folder));
    if (lock == nullptr || IsFinished(part)) return absl::OkStatus();
    file_system_.Remove(JoinPath(folder, kPartNote));
    if (part.first_of != nullptr) {
      ISOFEED_ASSIGN_OR_RETURN(*part.note.mutable_input_content(),
                               part.first_of->Content());
    }
    ISOFEED_RETURN_IF_ERROR(WritePartArrays(rows_, part.begin, part.end, folder,
                                            *preparation_.progress, part.note));
    for (const RecordSourcePtr& source : wanted_.sources) {
      if (source->stored() != nullptr)
        ISOFEED_RETURN_IF_ERROR(source->stored()->ConfirmReads(
            /*thorough=*/part.end - part.begin >= kRowsForAllThreads));
    }
    ISOFEED_RETURN_IF_ERROR(WritePartNote(folder, part.note));
    part.finished = true;
    return absl::OkStatus();
  }

  absl::Status Finish() {
    proto::SnapshotManifest manifest;
    manifest.set_version(kSnapshotVersion);
    manifest.set_recipe(wanted_.recipe.ToHex());
    manifest.mutable_stages()->Assign(wanted_.stages.begin(),
                                      wanted_.stages.end());
    *manifest.mutable_columns() = columns_;
    uint64_t bad_records = 0;
    for (PlannedPart& part : parts_) {
      if (part.first_of != nullptr)
        part.first_of->note.set_content(part.note.input_content());
      part.note.clear_input_content();
      bad_records += part.note.bad_records();
      *manifest.add_parts() = part.note;
    }
    if (bad_records > rows_.bad_record_limit)
      return TooManyBadRows(rows_.bad_record_limit);
    ISOFEED_RETURN_IF_ERROR(ParallelFor(inputs_.size(), [&](size_t i) {
      ISOFEED_ASSIGN_OR_RETURN(const std::string content, inputs_[i].Content());
      inputs_[i].note.set_content(content);
      return absl::OkStatus();
    }));
    for (const SnapshotInput& input : inputs_)
      *manifest.add_inputs() = input.note;
    const std::string path = JoinPath(folder_, kSnapshotManifest);
    ISOFEED_ASSIGN_OR_RETURN(const auto lock,
                             WaitForLock(path, "a snapshot's manifest"));
    if (const auto meanwhile = ReadManifest(folder_); meanwhile.ok()) {
      if (meanwhile->recipe() != manifest.recipe())
        return RecipeError(wanted_, *meanwhile);
      // Another task has finished it, and may be reading it by now.
      if (damaged_.empty() && ChangeInInputs(inputs_, *meanwhile).empty())
        return absl::OkStatus();
    }
    ISOFEED_RETURN_IF_ERROR(WriteManifest(folder_, manifest));
    RemoveUnusedParts(manifest);
    return absl::OkStatus();
  }

  // Other parts of the same recipe stay, as a process with its own copy of the
  // inputs may be making them.
  void RemoveUnusedParts(const proto::SnapshotManifest& manifest) const {
    const std::string parts = JoinPath(folder_, "parts");
    std::set<std::string> unused;
    for (const proto::SnapshotPart& part : old_.parts())
      unused.insert(part.folder());
    for (const proto::SnapshotPart& part : manifest.parts())
      unused.erase(part.folder());
    for (const FolderEntry& entry :
         file_system_.List(parts).value_or(std::vector<FolderEntry>())) {
      const bool of_other_recipe =
          entry.name.find('-') == kRecipeDigits &&
          !entry.name.starts_with(manifest.recipe().substr(0, kRecipeDigits));
      if (of_other_recipe || unused.contains(entry.name))
        file_system_.Remove(JoinPath(parts, entry.name));
    }
  }

  const WantedSnapshot& wanted_;
  const std::string& folder_;
  FileSystem& file_system_;
  const Preparation& preparation_;
  // Empty if the folder had no whole manifest.
  proto::SnapshotManifest old_;
  // The folders of its parts that must be made again.
  std::set<std::string> damaged_;
  std::vector<SnapshotInput> inputs_;
  RowsToStore rows_ = {};
  SnapshotColumns columns_;
  std::vector<PlannedPart> parts_;
};

}  // namespace

absl::StatusOr<SnapshotState> BringUpToDate(const WantedSnapshot& wanted,
                                            const Preparation& preparation) {
  absl::StatusOr<SnapshotState> state =
      SnapshotBuilder(wanted, preparation).Run();
  for (const int no_room : {ENOSPC, EDQUOT, EFBIG}) {
    if (absl::EndsWith(state.status().message(),
                       std::generic_category().message(no_room)))
      return Refused(
          state.status().message(),
          "; make room and run again, which keeps the parts that are finished");
  }
  return state;
}

}  // namespace isofeed::internal
