#include "src/formats/tables/load_module.h"

#include <dlfcn.h>

#include <atomic>
#include <string>

#include "src/base/status.h"

#define ISOFEED_TEXT_OF_INNER(name) #name
#define ISOFEED_TEXT_OF(name) ISOFEED_TEXT_OF_INNER(name)

namespace isofeed::internal {

#ifdef ISOFEED_MODULE_FOLDER

absl::StatusOr<const TableModule*> LoadTableModule(const std::string& file) {
  constexpr char kFile[] = "libisofeed_arrow.so";
  static std::atomic<const TableModule*> loaded = nullptr;
  if (const TableModule* module = loaded.load()) return module;

  int flags = RTLD_NOW | RTLD_LOCAL;
#ifdef RTLD_DEEPBIND
  // A program's own Arrow would otherwise take the place of the module's. The
  // flag is not always set, because it bypasses a preloaded allocator too.
  if (dlsym(RTLD_DEFAULT, "_ZN5arrow12GetBuildInfoEv") != nullptr)
    flags |= RTLD_DEEPBIND;
#endif
  void* handle = dlopen(kFile, flags);
  const std::string reason = handle == nullptr ? dlerror() : "";
  if (handle == nullptr)
    handle =
        dlopen(absl::StrCat(ISOFEED_MODULE_FOLDER "/", kFile).c_str(), flags);
  if (handle == nullptr) {
    return Refused(file, ": the module that reads tables cannot be loaded (",
                   reason, "); add the folder that holds ", kFile,
                   ", which is lib/isofeed in an installation, to "
                   "LD_LIBRARY_PATH or to the "
                   "program's run path");
  }
  const auto entry = reinterpret_cast<decltype(&ISOFEED_TABLE_MODULE_ENTRY)>(
      dlsym(handle, ISOFEED_TEXT_OF(ISOFEED_TABLE_MODULE_ENTRY)));
  const TableModule* module = entry == nullptr ? nullptr : entry();
  if (module == nullptr) {
    return Refused(file, ": ", kFile,
                   " was built for another version of isofeed, or of the "
                   "Apache Arrow that this "
                   "program has loaded; build and install isofeed again");
  }
  return loaded = module;
}

#else

absl::StatusOr<const TableModule*> LoadTableModule(const std::string& file) {
  return Refused(
      file,
      ": this isofeed was built without Apache Arrow, so it reads no Parquet, "
      "Arrow or typed CSV; "
      "build it again with -DISOFEED_ARROW=ON, which takes the system's Arrow "
      "or downloads it");
}

#endif

}  // namespace isofeed::internal
