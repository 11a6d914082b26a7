#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "src/store/fetch/fetcher.h"
#include "tests/property/sources.h"
#include "tests/support/distant_file_system.h"
#include "tests/support/documents.h"

namespace isofeed::model {
namespace {

const SourceKind kDistant("distant", [](const std::string& folder,
                                        const std::string& name,
                                        const std::vector<uint32_t>& lengths,
                                        Rng& /*random*/) {
  // The smallest budget, and no cache that would outlive the test.
  [[maybe_unused]] static const bool is_set = [] {
    internal::Fetcher::Get().Reset({.ahead_bytes = 1 << 20});
    return true;
  }();
  const auto documents = std::make_shared<Documents>(lengths);
  documents->version_text = "1";
  Dataset stored = FromSource(name, documents).Snapshot(folder);
  if (!Prepare(stored).ok()) return stored;
  return Files(DistantFileSystem::PathTo(folder), {.name = name});
});

}  // namespace
}  // namespace isofeed::model
