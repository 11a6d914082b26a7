#include "src/prepare/pass.h"

#include <algorithm>
#include <utility>

#include "src/base/parallel_for.h"
#include "src/base/status.h"

namespace isofeed::internal {

PassResult::PassResult(Pass pass)
    : pass_(std::move(pass)),
      summaries_(pass_.parts.size()),
      words_(pass_.parts.size()) {
  for (const PassPart& part : pass_.parts) stamp_ = stamp_.With(part.stamp);
}

PassResult::~PassResult() {
  for (const auto& words : words_) delete words.load();
}

DerivedName PassResult::NameOf(size_t part) const {
  return {pass_.parts[part].stamp, pass_.kind, pass_.source};
}

DerivedName PassResult::NameOfSummaries() const {
  return {stamp_, pass_.kind + "-summary", pass_.source};
}

absl::StatusOr<PassResultPtr> PassResult::Run(Pass pass,
                                              const Preparation& preparation) {
  const std::shared_ptr<PassResult> result(new PassResult(std::move(pass)));
  const bool summarised =
      result->store() != nullptr &&
      result->parts().size() > CurrentThresholds().summarised_parts;
  // Prepare looks at every part, to make again any that has been lost.
  if (!summarised || preparation.is_explicit || !result->ReadSummaries()) {
    ISOFEED_RETURN_IF_ERROR(result->ComputeAll(preparation));
    if (summarised) {
      ISOFEED_RETURN_IF_ERROR(
          result->store()
              ->FindOrBuild(
                  result->NameOfSummaries(),
                  [&] {
                    IndexWords words;
                    for (const IndexWords& summary : result->summaries_) {
                      words.push_back(summary.size());
                      words.insert(words.end(), summary.begin(), summary.end());
                    }
                    return words;
                  })
              .status());
    }
  }
  // It refers to the caller's variables.
  result->pass_.compute = nullptr;
  return result;
}

bool PassResult::ReadSummaries() {
  const FilePtr file = store()->Find(NameOfSummaries());
  if (file == nullptr || !file->Load().ok()) return false;
  // A part that has been lost can be computed again now, but not in the midst
  // of a run.
  std::vector<DerivedName> names;
  for (size_t part = 0; part < parts().size(); ++part)
    names.push_back(NameOf(part));
  if (!store()->HasAll(names)) return false;
  const Words words(file);
  uint64_t at = 0;
  for (IndexWords& summary : summaries_) {
    summary = words.Range(at + 1, words[at]);
    at += 1 + summary.size();
  }
  return true;
}

absl::Status PassResult::ComputeAll(const Preparation& preparation) {
  constexpr uint64_t kRecordsForAllThreads = 4096;
  const size_t count = parts().size();
  if (count == 0) return absl::OkStatus();
  preparation.progress->Start(pass_.activity, Progress::Unit::kRecords,
                              parts().back().end);
  const auto part_in = [&](size_t turn) {
    return PieceInTurn(preparation, count, turn);
  };
  const auto is_alone = [&](size_t turn) {
    const PassPart& part = parts()[part_in(turn)];
    return pass_.threads_inside &&
           part.end - part.begin >= kRecordsForAllThreads;
  };
  // A part that uses all threads runs alone, and the others side by side.
  for (size_t first = 0, end = 0; first < count; first = end) {
    end = first + 1;
    while (end < count && !is_alone(first) && !is_alone(end)) ++end;
    ISOFEED_RETURN_IF_ERROR(ParallelFor(end - first, [&](size_t i) {
      return ComputePart(part_in(first + i), preparation);
    }));
  }
  return absl::OkStatus();
}

// A part's file holds its words, its summary, and the summary's size.
absl::Status PassResult::ComputePart(size_t part,
                                     const Preparation& preparation) {
  bool computed = false;
  const auto build = [&]() -> absl::StatusOr<IndexWords> {
    computed = true;
    ISOFEED_ASSIGN_OR_RETURN(PartResult result, pass_.compute(parts()[part]));
    result.words.insert(result.words.end(), result.summary.begin(),
                        result.summary.end());
    result.words.push_back(result.summary.size());
    return std::move(result.words);
  };
  Words words;
  if (store() != nullptr) {
    ISOFEED_ASSIGN_OR_RETURN(words, store()->FindOrBuild(NameOf(part), build));
  } else {
    ISOFEED_ASSIGN_OR_RETURN(IndexWords built, build());
    words = Words(File::FromWords(pass_.source, std::move(built)));
    words_[part] = new Words(words);
  }
  const uint64_t size = words[words.size() - 1];
  summaries_[part] = words.Range(words.size() - 1 - size, size);
  if (!computed || !pass_.threads_inside)
    preparation.progress->Advance(parts()[part].end - parts()[part].begin);
  return absl::OkStatus();
}

const Words& PassResult::OpenPart(size_t part) const {
  const FilePtr file = store()->Find(NameOf(part));
  if (file == nullptr) {
    store()->Remove(NameOfSummaries());
    throw StatusException(
        Refused(pass_.source, ": its derived file ", NameOf(part).stamp.ToHex(),
                ".", pass_.kind,
                " is missing or damaged; run again, or for a `prepared_dir` "
                "prepare again, to make it anew"));
  }
  store()->BringNear(*file);
  auto opened = std::make_unique<const Words>(file);
  const Words* first = nullptr;
  return words_[part].compare_exchange_strong(first, opened.get())
             ? *opened.release()
             : *first;
}

void PassResult::Forget(size_t part) const {
  if (store() == nullptr) return;
  store()->Remove(NameOf(part));
  store()->Remove(NameOfSummaries());
}

void AppendParts(uint64_t begin, uint64_t end, const Stamp& stamp,
                 std::vector<PassPart>& parts) {
  const uint64_t size = CurrentThresholds().part_records;
  for (uint64_t at = begin; at < end; at += size) {
    const uint64_t stop = std::min(end, at + size);
    parts.push_back({at, stop, stamp.With(at - begin).With(stop - begin)});
  }
}

}  // namespace isofeed::internal
