#ifndef ISOFEED_SRC_LOAD_LOADERS_H_
#define ISOFEED_SRC_LOAD_LOADERS_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "src/load/loader.h"

namespace isofeed::internal {

// A loader, and the leaves [first_leaf, end_leaf) whose records it reads.
struct LoaderBranch {
  LoaderPtr loader;
  uint32_t first_leaf = 0;
  uint32_t end_leaf = 0;
};

LoaderPtr MakeSourceLoader(std::shared_ptr<const RecordSource> source,
                           uint32_t leaf);

// Sends each row to the branch that its records come from. Requires equal
// schemas and adjacent leaves.
LoaderPtr MakeBranchLoader(std::vector<LoaderBranch> branches);

// Gives each branch its own pieces of each row. `schema` lists the branches'
// features in turn.
LoaderPtr MakeZipLoader(std::vector<LoaderBranch> branches, Schema schema);

// Keeps rows in memory. Requires that a row's first record determines it.
LoaderPtr MakeCacheLoader(const LoaderBranch& input,
                          const std::vector<uint64_t>& leaf_sizes,
                          uint64_t max_bytes);

// Keeps `features` of the input, under the names in `schema`.
LoaderPtr MakeSelectLoader(LoaderPtr input, std::vector<size_t> features,
                           Schema schema);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_LOADERS_H_
