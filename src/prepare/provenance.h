#ifndef ISOFEED_SRC_PREPARE_PROVENANCE_H_
#define ISOFEED_SRC_PREPARE_PROVENANCE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "src/store/derived_store.h"

namespace isofeed::internal {

// All that decides what a pass finds in the records of one leaf, apart from the
// bytes of each record itself. It says whether and under what name that is
// kept.
struct Provenance {
  // Adds what another leaf depends on, and the data of that leaf.
  void Join(const Provenance& other);

  // Of the stages so far, without the paths of files.
  Stamp method;
  // Of the source's data as a whole.
  Stamp data;
  // Where results may be stored. Null if some data has no stamp.
  std::shared_ptr<DerivedStore> store;
  // The user's sources and functions that have no version. With any, results
  // are only shared inside the process, for as long as these live.
  std::vector<std::shared_ptr<const void>> unversioned;
  // Whether some stage makes even a pass over few records worth storing.
  bool costly = false;
  // Whether it matters where in its source a record stands, as after a `take`.
  bool positional = false;
};

// Where to store the results of a pass over so many records. Null for nowhere.
std::shared_ptr<DerivedStore> StoreFor(const Provenance& provenance,
                                       uint64_t records);

// Gives what `make` gave before in this process for the same code and `key`, or
// else calls it. So datasets that are derived from one another share their
// passes.
absl::StatusOr<std::shared_ptr<const void>> Remembered(
    const Provenance& provenance, const Stamp& key,
    const std::function<absl::StatusOr<std::shared_ptr<const void>>()>& make);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_PREPARE_PROVENANCE_H_
