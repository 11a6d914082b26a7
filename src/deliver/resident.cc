#include "src/deliver/resident.h"

#include <algorithm>
#include <utility>

#include "src/base/log.h"
#include "src/base/status.h"
#include "src/deliver/slot.h"

namespace isofeed::internal {

namespace {

// Adds the memory behind a feature. False if some row's is not fixed in place.
bool AddRegionsOf(const CompiledPipeline& pipeline, size_t feature,
                  std::vector<MemoryRegion>& regions) {
  if (!pipeline.narrow_loader->BorrowsAll(feature)) return false;
  for (uint32_t leaf = 0; leaf < pipeline.leaf_sources.size(); ++leaf) {
    if (const auto origin = pipeline.narrow_loader->OriginOf(feature, leaf)) {
      const auto memory = origin->source->Memory(origin->feature);
      if (!memory) return false;
      regions.insert(regions.end(), memory->begin(), memory->end());
    }
  }
  return true;
}

}  // namespace

ResidentImage::ResidentImage(std::vector<MemoryRegion> regions) {
  std::sort(regions.begin(), regions.end(),
            [](MemoryRegion a, MemoryRegion b) { return a.data() < b.data(); });
  for (const MemoryRegion region : regions) {
    if (region.empty()) continue;
    if (parts_.empty() || region.begin() >= parts_.back().memory.end()) {
      // Keeps the host's alignment, and so that of the values.
      parts_.push_back(
          {region,
           AlignUp(size_) + reinterpret_cast<uintptr_t>(region.data()) % 16});
    }
    MemoryRegion& merged = parts_.back().memory;
    merged = {merged.data(),
              static_cast<size_t>(std::max(merged.end(), region.end()) -
                                  merged.data())};
    size_ = parts_.back().offset + merged.size();
  }
}

ResidentImage ResidentImage::Choose(const CompiledPipeline& pipeline,
                                    ColumnFormat::Gather gather,
                                    uint64_t budget,
                                    std::vector<ColumnFormat>& columns) {
  const bool pins = gather == ColumnFormat::Gather::kFromPinned;
  const char* const manner = pins ? "pinned" : "resident";
  std::vector<MemoryRegion> chosen;
  for (size_t i = 0; budget > 0 && i < columns.size(); ++i) {
    if (columns[i].gpu_gathers()) continue;
    std::vector<MemoryRegion> regions = chosen;
    const std::string& name = pipeline.loader->schema()[i].name;
    if (columns[i].kind != ColumnFormat::Kind::kFixed ||
        columns[i].loaded_unit == 0 || !columns[i].blank_value.empty() ||
        !AddRegionsOf(pipeline, i, regions)) {
      LogInfo(absl::StrCat("feature \"", name, "\" is not ", manner,
                           ": its rows are not plain slices of memory"));
    } else if (const size_t size = ResidentImage(regions).size();
               size > budget) {
      LogWarning(absl::StrCat("feature \"", name, "\" is not ", manner,
                              ": that needs ",
                              pins ? "pinned_source_bytes" : "resident_bytes",
                              " of ", size, ", not ", budget));
    } else {
      columns[i].gather = gather;
      chosen = std::move(regions);
    }
  }
  return ResidentImage(std::move(chosen));
}

}  // namespace isofeed::internal
