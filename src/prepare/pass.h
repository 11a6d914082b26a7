#ifndef ISOFEED_SRC_PREPARE_PASS_H_
#define ISOFEED_SRC_PREPARE_PASS_H_

// A pass works something out for very many records. It is cut into parts that
// are computed and stored one by one, so that tasks can share it, a crash loses
// little, and new files only add parts.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/store/derived_store.h"
#include "src/store/preparation.h"

namespace isofeed::internal {

struct PassPart {
  // The records or rows from `begin` to below `end`.
  uint64_t begin;
  uint64_t end;
  // Of all that its result depends on.
  Stamp stamp;
};

struct PartResult {
  // As long as it need be. It is opened only when it is looked at.
  IndexWords words;
  // A few words, which are always in memory.
  IndexWords summary;
};

struct Pass {
  // For the progress and the log, such as "filtering".
  std::string activity;
  // The extension of its derived files.
  std::string kind;
  // What it is about, for messages.
  std::string source;
  // Null to keep the results on the heap.
  std::shared_ptr<DerivedStore> store;
  std::vector<PassPart> parts;
  // If set, `compute` uses all threads by itself, and reports its own progress.
  bool threads_inside = false;
  std::function<absl::StatusOr<PartResult>(const PassPart&)> compute = {};
};

// What a pass has found. Thread-safe.
class PassResult {
 public:
  // Computes the parts that are not stored yet, this task's own share first.
  static absl::StatusOr<std::shared_ptr<const PassResult>> Run(
      Pass pass, const Preparation& preparation);
  PassResult(const PassResult&) = delete;
  PassResult& operator=(const PassResult&) = delete;
  ~PassResult();

  const std::vector<PassPart>& parts() const { return pass_.parts; }
  const std::shared_ptr<DerivedStore>& store() const { return pass_.store; }
  // Of all the parts together.
  const Stamp& stamp() const { return stamp_; }

  // The part that holds a record or a row.
  size_t PartAt(uint64_t position) const {
    return LastAtMost(parts().size(), position,
                      [&](size_t i) { return parts()[i].begin; });
  }

  const IndexWords& summary(size_t part) const { return summaries_[part]; }

  // Throws a StatusException if the part's file has been lost.
  const Words& words(size_t part) const {
    const Words* open = words_[part].load(std::memory_order_acquire);
    return open != nullptr ? *open : OpenPart(part);
  }

  // Removes a part's stored result, so that the next run computes it again.
  void Forget(size_t part) const;

 private:
  explicit PassResult(Pass pass);

  DerivedName NameOf(size_t part) const;
  DerivedName NameOfSummaries() const;
  bool ReadSummaries();
  absl::Status ComputeAll(const Preparation& preparation);
  absl::Status ComputePart(size_t part, const Preparation& preparation);
  const Words& OpenPart(size_t part) const;

  Pass pass_;
  Stamp stamp_;
  std::vector<IndexWords> summaries_;
  // Owned. Null until a part's file is opened.
  mutable std::vector<std::atomic<const Words*>> words_;
};

using PassResultPtr = std::shared_ptr<const PassResult>;

// Cuts the positions from `begin` to below `end` into parts, and appends them.
void AppendParts(uint64_t begin, uint64_t end, const Stamp& stamp,
                 std::vector<PassPart>& parts);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_PREPARE_PASS_H_
