#include <cstddef>
#include <cstdint>

#include "tests/formats/parser_fuzzers.h"

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  isofeed::WriteSeeds(PARSER, (*argv)[*argc - 1]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  isofeed::FuzzParser(PARSER, {data, data + size});
  return 0;
}
