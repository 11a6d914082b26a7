#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tests/property/sources.h"
#include "tests/support/documents.h"

namespace isofeed::model {
namespace {

const SourceKind kSnapshot("snapshot", [](const std::string& folder,
                                          const std::string& name,
                                          const std::vector<uint32_t>& lengths,
                                          Rng& random) {
  const auto documents = std::make_shared<Documents>(lengths);
  documents->version_text = "1";
  Dataset stored = FromSource(name, documents).Snapshot(folder);
  if (random.Bernoulli(0.5) || !Prepare(stored).ok()) return stored;
  return Files(
      folder, {.name = name,
               .io = {.access = static_cast<FileIo::Access>(random.Below(2))}});
});

}  // namespace
}  // namespace isofeed::model
