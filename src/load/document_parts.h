#ifndef ISOFEED_SRC_LOAD_DOCUMENT_PARTS_H_
#define ISOFEED_SRC_LOAD_DOCUMENT_PARTS_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "src/load/loader.h"
#include "src/order/record_table.h"

namespace isofeed::internal {

// How rows hold parts of records, which are then called documents.
struct PartsRule {
  // Of the input, all with the same first extent.
  std::vector<size_t> features;
  // That extent, as the order was planned with it.
  std::shared_ptr<const RecordTable> lengths;
  // Pieces in each input row.
  size_t arity = 1;
  // Whether each part comes with the element after it, if its document has one.
  bool with_next = false;
};

// Loads the parts of documents that rows hold. The input still sees whole
// records, so that its random draws are the same for every part of one. Yet no
// part costs a whole document: either only its own bytes are read, or the
// document is loaded once and kept for its other parts. Thread-safe.
class DocumentParts {
 public:
  DocumentParts(LoaderPtr input, PartsRule rule);

  const PartsRule& rule() const { return rule_; }
  // For each of the rule's features.
  size_t element_bytes(size_t index) const { return element_bytes_[index]; }

  // Each of `parts` is one document's pieces, of which the first says what part
  // is meant. Their ids must be new ones from LoadContext::AddRows, in order.
  // `columns` has the input's features: those of the rule get just the part.
  void Load(LoadContext& context, absl::Span<const RowRef> parts,
            Columns columns) const;

 private:
  enum class Access { kWhole, kRange, kKept };

  void PrefetchLookUps(absl::Span<const RowRef> parts) const;
  Access AccessFor(const LoadContext& context, const Piece& part,
                   Columns columns) const;
  bool ReadRange(LoadContext& context, const RowRef& part, size_t row,
                 Columns columns) const;
  void LoadKept(LoadContext& context, const RowRef& part, size_t row,
                Columns columns) const;
  // Loads whole documents, and checks their lengths against the plan.
  void LoadWhole(LoadContext& context, absl::Span<const RowRef> parts,
                 Columns columns) const;
  absl::Status CheckLengths(const LoadContext& context, const Piece& part,
                            size_t row, Columns columns) const;
  void CutToPart(const Piece& part, size_t row, Columns columns) const;
  // The bytes to give of a part of a document, whose elements are `unit` long.
  size_t BytesOfPart(const Piece& part, size_t unit,
                     size_t document_bytes) const;

  LoaderPtr input_;
  PartsRule rule_;
  std::vector<size_t> element_bytes_;
  // For each leaf, how to get a part that is not its whole document.
  std::vector<Access> access_;
  // For each leaf, its files if ranges of them can be read. Otherwise null.
  std::vector<const StoredRecords*> ranged_files_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_DOCUMENT_PARTS_H_
