#include "src/replay/compare.h"

#include <algorithm>
#include <filesystem>

#include "src/base/status.h"
#include "src/replay/recording_writer.h"

namespace isofeed::internal {

namespace {

const std::string& SourceOf(const RecordingCursor& cursor, const Piece& piece) {
  const proto::RecordingHeader& header = cursor.file().header();
  return header.identity().sources(header.leaf_sources(piece.leaf)).name();
}

// Empty if the row is not stored.
absl::Span<const Piece> RowAt(const RecordingCursor& cursor, uint64_t row) {
  if (row < cursor.rows().begin || row >= cursor.rows().end) return {};
  return cursor.plan().rows[row - cursor.rows().begin];
}

std::string DescribeRow(const RecordingCursor& cursor, uint64_t row) {
  std::string text;
  for (const Piece& piece : RowAt(cursor, row)) {
    absl::StrAppend(&text, text.empty() ? "" : " + ", "record ", piece.record,
                    " of \"", SourceOf(cursor, piece), "\" (pass ", piece.pass);
    if (piece.length != 0)
      absl::StrAppend(&text, ", values ", piece.offset, " to ",
                      piece.offset + piece.length - 1);
    text += ")";
  }
  return absl::StrCat(cursor.file().path(), " has ",
                      text.empty() ? "no such row" : text);
}

std::optional<Difference> DiffRows(const RecordingCursor& a,
                                   const RecordingCursor& b, RowRange rows) {
  const auto same = [&](const Piece& x, const Piece& y) {
    return x.record == y.record && x.pass == y.pass && x.offset == y.offset &&
           x.length == y.length && SourceOf(a, x) == SourceOf(b, y);
  };
  for (uint64_t row = rows.begin; row < rows.end; ++row) {
    const auto left = RowAt(a, row);
    const auto right = RowAt(b, row);
    if (std::equal(left.begin(), left.end(), right.begin(), right.end(), same))
      continue;
    return Difference{
        a.position(), row,
        absl::StrCat("epoch ", a.plan().epoch, ", step ", a.plan().step,
                     ", row ", row, ": ", DescribeRow(a, row), ", but ",
                     DescribeRow(b, row))};
  }
  return std::nullopt;
}

// One of the recordings to merge.
struct MergedPart : RecordingCursor {
  MergedPart(const RecordingFile& file, Lineage own)
      : RecordingCursor(file), lineage(std::move(own)) {}

  bool used_up() const {
    return ended() || (lineage.end && position() >= *lineage.end);
  }

  Lineage lineage;
};

// Joins the rows that `holders` have of one step. Returns the first row that
// none has, which is plan.valid_rows if the step is whole.
absl::StatusOr<uint64_t> JoinStep(std::vector<MergedPart*>& holders,
                                  StepPlan& plan) {
  std::sort(holders.begin(), holders.end(),
            [](const RecordingCursor* a, const RecordingCursor* b) {
              return a->rows().begin < b->rows().begin;
            });
  plan = holders[0]->plan();
  plan.first_row = 0;
  plan.rows.Clear();
  const RecordingCursor* furthest = holders[0];
  for (const MergedPart* holder : holders) {
    const RowRange rows = holder->rows();
    if (rows.begin > plan.rows.size()) break;
    if (const auto difference = DiffRows(
            *furthest, *holder,
            {rows.begin, std::min<uint64_t>(rows.end, plan.rows.size())}))
      return Refused(difference->description,
                     "; merge only the recordings of one job");
    if (rows.end > plan.rows.size()) furthest = holder;
    const size_t earlier_pieces = plan.rows.pieces().size();
    for (uint64_t row = plan.rows.size(); row < rows.end; ++row)
      plan.rows.Append(RowAt(*holder, row));
    holder->lineage.Renumber(
        plan.rows.mutable_pieces().subspan(earlier_pieces));
  }
  return plan.rows.size();
}

// The cursors that stand at the earliest step.
std::vector<MergedPart*> EarliestOf(std::vector<MergedPart>& cursors) {
  std::vector<MergedPart*> earliest;
  for (MergedPart& cursor : cursors) {
    if (cursor.used_up()) continue;
    if (!earliest.empty() && cursor.position() < earliest[0]->position())
      earliest.clear();
    if (earliest.empty() || cursor.position() == earliest[0]->position())
      earliest.push_back(&cursor);
  }
  return earliest;
}

// Without a writer, it only checks. Returns whether the result is complete.
absl::StatusOr<bool> JoinAll(const std::vector<const RecordingFile*>& parts,
                             const std::vector<Lineage>& lineages,
                             RecordingWriter* writer) {
  std::vector<MergedPart> cursors;
  bool all_complete = true;
  for (const RecordingFile* part : parts) {
    ISOFEED_RETURN_IF_ERROR(
        cursors.emplace_back(*part, lineages[cursors.size()]).Advance());
    all_complete &= part->complete();
  }
  bool complete = all_complete;
  StepPlan plan;
  uint64_t next_number = 0;
  for (bool first = true;; first = false) {
    std::vector<MergedPart*> holders = EarliestOf(cursors);
    if (holders.empty()) return complete;
    ISOFEED_ASSIGN_OR_RETURN(const uint64_t missing, JoinStep(holders, plan));
    if (missing < plan.valid_rows) {
      if (!all_complete && !first) return false;
      return Refused("no recording holds row ", missing, " of epoch ",
                     plan.epoch, ", step ", plan.step,
                     "; give the recording of every replica");
    }
    if (!first && holders[0]->number() > next_number) {
      return Refused("no recording holds the ",
                     holders[0]->number() - next_number, " steps before epoch ",
                     plan.epoch, ", step ", plan.step,
                     "; give the recordings of every run");
    }
    next_number = holders[0]->number() + 1;
    if (writer != nullptr) {
      if (first) writer->set_number(holders[0]->number());
      ISOFEED_RETURN_IF_ERROR(writer->Add(plan));
    }
    complete = false;
    for (RecordingCursor* holder : holders) {
      complete |= holder->file().complete();
      ISOFEED_RETURN_IF_ERROR(holder->Advance());
    }
  }
}

}  // namespace

absl::StatusOr<std::optional<Difference>> DiffRecordings(
    const RecordingFile& a, const RecordingFile& b) {
  RecordingCursor left(a);
  RecordingCursor right(b);
  while (true) {
    ISOFEED_RETURN_IF_ERROR(left.Advance());
    ISOFEED_RETURN_IF_ERROR(right.Advance());
    // Nothing can be said of the steps that a cut-off recording lacks.
    for (const RecordingCursor* cursor : {&left, &right}) {
      if (cursor->ended() && !cursor->file().complete())
        return Damaged(cursor->file().path(),
                       ": the recording is incomplete: it was cut short after ",
                       cursor->file().steps(),
                       " whole steps, and the two agree up to there");
    }
    if (left.ended() && right.ended()) return std::nullopt;
    if (left.ended() || right.ended() || left.position() != right.position()) {
      const bool in_left =
          right.ended() ||
          (!left.ended() && left.position() < right.position());
      const Position position = (in_left ? left : right).position();
      return Difference{
          position, std::nullopt,
          absl::StrCat("epoch ", position.epoch, ", step ", position.step, ": ",
                       (in_left ? a : b).path(), " has this step, but ",
                       (in_left ? b : a).path(), " does not")};
    }
    if (auto difference =
            DiffRows(left, right,
                     {std::min(left.rows().begin, right.rows().begin),
                      std::max(left.rows().end, right.rows().end)}))
      return difference;
  }
}

absl::Status MergeRecordings(const std::vector<const RecordingFile*>& parts,
                             const std::string& path) {
  if (parts.empty())
    return Invalid("there are no recordings to merge; give at least one");
  const RecordingFile& latest =
      **std::ranges::max_element(parts, {}, [](const RecordingFile* part) {
        return part->header().amendments_size();
      });
  std::vector<Lineage> lineages;
  for (const RecordingFile* part : parts) {
    if (std::error_code ignored;
        std::filesystem::equivalent(part->path(), path, ignored))
      return Invalid(
          path,
          ": it is one of the recordings to merge; write to another path");
    const absl::StatusOr<Lineage> lineage =
        TraceLineage(part->header(), latest.header());
    if (!lineage.ok())
      return Refused(part->path(), " and ", latest.path(),
                     " are not of one job, because ",
                     lineage.status().message());
    lineages.push_back(*lineage);
  }
  // First, because on some file systems opening the writer cuts the old file.
  ISOFEED_RETURN_IF_ERROR(JoinAll(parts, lineages, nullptr).status());
  ISOFEED_ASSIGN_OR_RETURN(const auto writer,
                           RecordingWriter::Open(path, latest.header()));
  ISOFEED_ASSIGN_OR_RETURN(const bool complete,
                           JoinAll(parts, lineages, writer.get()));
  return complete ? writer->Close() : writer->Sync();
}

}  // namespace isofeed::internal
