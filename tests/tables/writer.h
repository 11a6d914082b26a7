#ifndef ISOFEED_TESTS_TABLES_WRITER_H_
#define ISOFEED_TESTS_TABLES_WRITER_H_

#include <dlfcn.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace isofeed {

// A table with the columns "value", which counts its rows, and "tokens".
struct TableToWrite {
  enum Layout { kParquet, kArrowFile, kArrowStream };
  std::string path;
  Layout layout = kParquet;
  int64_t first_value = 0;
  std::vector<std::vector<int32_t>> tokens = {};
  int64_t group_rows = 10;
  bool compressed = false;
  // Puts the columns in the other order, and lets "value" be null.
  bool reversed = false;
};

inline void WriteTable(const TableToWrite& table) {
  static void* const module = dlopen(ISOFEED_TABLE_WRITER, RTLD_NOW);
  if (module == nullptr)
    throw std::runtime_error("cannot load " ISOFEED_TABLE_WRITER);
  reinterpret_cast<void (*)(const TableToWrite&)>(
      dlsym(module, "isofeed_write_table"))(table);
}

}  // namespace isofeed

#endif  // ISOFEED_TESTS_TABLES_WRITER_H_
