find_package(ZLIB REQUIRED)
target_sources(formats_test PRIVATE formats/reading.cc formats/writers.cc)
target_link_libraries(formats_test PRIVATE ZLIB::ZLIB)

# One libFuzzer target for each parser. fuzz.sh builds and runs them.
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_library(parser_fuzzers OBJECT EXCLUDE_FROM_ALL
              formats/parser_fuzzers.cc formats/reading.cc formats/writers.cc)
  isofeed_compile_options(parser_fuzzers TEST)
  target_link_libraries(parser_fuzzers PUBLIC test_support ZLIB::ZLIB)
  foreach(parser braces detect example idx jsonl lines mds megatron npy npz tar
                 tfrecord tokens)
    add_executable(${parser}_fuzzer EXCLUDE_FROM_ALL formats/fuzzer_main.cc)
    isofeed_compile_options(${parser}_fuzzer TEST)
    target_compile_definitions(${parser}_fuzzer PRIVATE PARSER="${parser}")
    # libFuzzer must come before GoogleTest, which has a main too.
    target_link_options(${parser}_fuzzer PRIVATE -fsanitize=fuzzer)
    target_link_libraries(${parser}_fuzzer PRIVATE parser_fuzzers)
  endforeach()
endif()
