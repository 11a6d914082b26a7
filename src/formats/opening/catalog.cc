#include "src/formats/opening/catalog.h"

#include <cstddef>
#include <cstring>
#include <string>
#include <utility>

#include "src/base/status.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

static_assert(sizeof(Catalog::Entry) == 48);

// Calls visit(status) for each input, and for its partner.
template <typename Visit>
void ForEachStatus(const std::vector<InputFile>& inputs, const Visit& visit) {
  for (const InputFile& input : inputs) {
    visit(input.version.status);
    if (input.partner.has_value()) visit(*input.partner);
  }
}

// A portable name leaves out all that a copy of the files would change, if the
// copy keeps their modification times. Only a published catalog goes by one.
DerivedName NameOfCatalog(const std::vector<InputFile>& inputs,
                          const OpenContext& context, bool portable) {
  std::string facts;
  for (const InputFile& input : inputs) {
    const std::string& path = input.version.path;
    (facts += portable ? BaseName(path) : path) += '\0';
  }
  ForEachStatus(inputs, [&](const FileStatus& status) {
    (facts += BytesOf(status.size)) += BytesOf(status.modified_ns);
    if (!portable)
      (facts += BytesOf(status.changed_ns)) += BytesOf(status.inode);
  });
  return {context.options_stamp->With(facts),
          portable ? "copy-catalog" : "catalog", inputs[0].version.name};
}

void AppendAsWords(IndexWords& words, const void* bytes, size_t size) {
  const size_t at = words.size();
  words.resize(at + (size + 7) / 8);
  if (size > 0) std::memcpy(&words[at], bytes, size);
}

// The words are the format and the number of entries; the entries; each file's
// inode and time of change; and then the named counts.
IndexWords WordsOfCatalog(const Catalog& catalog,
                          const std::vector<InputFile>& inputs) {
  IndexWords words = {static_cast<uint64_t>(catalog.format),
                      catalog.entries.size()};
  AppendAsWords(words, catalog.entries.data(),
                catalog.entries.size() * sizeof(Catalog::Entry));
  ForEachStatus(inputs, [&](const FileStatus& status) {
    words.insert(words.end(),
                 {status.inode, static_cast<uint64_t>(status.changed_ns)});
  });
  const IndexWords named = WordsOfNamedCounts(catalog.named);
  words.insert(words.end(), named.begin(), named.end());
  return words;
}

std::optional<Catalog> ReadCatalog(const FilePtr& file,
                                   const std::vector<InputFile>& inputs) {
  if (file == nullptr || !file->Load().ok()) return std::nullopt;
  const Words words(file);
  Catalog catalog;
  catalog.format = static_cast<FileFormat>(words[0]);
  catalog.entries.resize(words[1]);
  const size_t entry_bytes = catalog.entries.size() * sizeof(Catalog::Entry);
  ThrowIfError(file->Copy(16, entry_bytes, catalog.entries.data()));
  uint64_t at = 2 + entry_bytes / 8;

  // A copy is another inode. The same inode with another time of change has
  // been written to, whatever its modification time has been set to since.
  bool rewritten = false;
  ForEachStatus(inputs, [&](const FileStatus& status) {
    const auto [inode, changed_ns] =
        words.Several<2>(std::exchange(at, at + 2));
    rewritten |= inode == status.inode &&
                 static_cast<int64_t>(changed_ns) != status.changed_ns;
  });
  if (rewritten) return std::nullopt;

  catalog.named = NamedCountsOfWords(words, at);
  return catalog;
}

}  // namespace

IndexWords WordsOfNamedCounts(const NamedCounts& counts) {
  IndexWords words;
  for (const auto& [name, count] : counts) {
    words.insert(words.end(), {count, name.size()});
    AppendAsWords(words, name.data(), name.size());
  }
  return words;
}

NamedCounts NamedCountsOfWords(const Words& words, uint64_t first) {
  NamedCounts counts;
  for (uint64_t at = first; at < words.size();) {
    const auto [count, size] = words.Several<2>(at);
    std::string name(size, '\0');
    ThrowIfError(words.file()->Copy(8 * (at + 2), size, name.data()));
    counts[name] = count;
    at += 2 + (size + 7) / 8;
  }
  return counts;
}

bool KeepsCatalog(const std::vector<InputFile>& inputs,
                  const OpenContext& context) {
  return context.options_stamp.has_value() &&
         (inputs.size() >= CurrentThresholds().catalog_files ||
          !context.options.io.prepared_dir.empty());
}

std::optional<Catalog> FindCatalog(const std::vector<InputFile>& inputs,
                                   OpenContext& context) {
  DerivedStore& store = *context.store;
  std::optional<Catalog> catalog = ReadCatalog(
      store.Find(NameOfCatalog(inputs, context, /*portable=*/false)), inputs);
  if (catalog.has_value() || store.options().prepared_dir.empty())
    return catalog;
  return ReadCatalog(
      store.Find(NameOfCatalog(inputs, context, /*portable=*/true)), inputs);
}

absl::Status StoreCatalog(const Catalog& catalog,
                          const std::vector<InputFile>& inputs,
                          OpenContext& context) {
  DerivedStore& store = *context.store;
  const auto build = [&] { return WordsOfCatalog(catalog, inputs); };
  if (store.options().publish) {
    const DerivedName name = NameOfCatalog(inputs, context, /*portable=*/true);
    if (!ReadCatalog(store.Find(name), inputs).has_value()) store.Remove(name);
    ISOFEED_RETURN_IF_ERROR(store.FindOrBuild(name, build).status());
  }
  return store
      .FindOrBuild(NameOfCatalog(inputs, context, /*portable=*/false), build)
      .status();
}

}  // namespace isofeed::internal
