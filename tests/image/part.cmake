find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(GIF REQUIRED)

target_sources(image_test PRIVATE image/encode.cc image/run_stage.cc
               image/varied_jpegs.cc)
target_link_libraries(image_test PRIVATE JPEG::JPEG PNG::PNG ZLIB::ZLIB hwy::hwy ${CMAKE_DL_LIBS})

# The decoder picks its vector code once a process, from the environment.
foreach(code NONE SSE2)
  add_test(NAME JpegBytesArePinned.${code}
           COMMAND image_test --gtest_filter=*.JpegBytesArePinned)
  set_tests_properties(JpegBytesArePinned.${code} PROPERTIES
    ENVIRONMENT JSIMD_FORCE${code}=1 PASS_REGULAR_EXPRESSION "PASSED.* 1 test")
endforeach()

# For compare_with_pillow.py.
add_executable(image_filter EXCLUDE_FROM_ALL image/image_filter.cc image/run_stage.cc)
isofeed_compile_options(image_filter TEST)
target_link_libraries(image_filter PRIVATE test_support)

if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  # It compiles the code under test itself, to instrument it.
  file(GLOB fuzzed ${PROJECT_SOURCE_DIR}/src/image/*.cc)
  list(FILTER fuzzed EXCLUDE REGEX "(image_stage|image_transform|followers?|jpeg_version|options)\\.cc$")
  add_executable(image_fuzzer EXCLUDE_FROM_ALL image/image_fuzzer.cc ${fuzzed}
    ${PROJECT_SOURCE_DIR}/src/rng/rng.cc
    ${PROJECT_SOURCE_DIR}/src/rng/portable_math.cc)
  isofeed_compile_options(image_fuzzer TEST)
  set_target_properties(image_fuzzer PROPERTIES UNITY_BUILD OFF)
  target_include_directories(image_fuzzer PRIVATE
    ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/include)
  target_compile_options(image_fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_options(image_fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(image_fuzzer PRIVATE
    absl::statusor absl::strings JPEG::JPEG PNG::PNG GIF::GIF PkgConfig::codecs
    hwy::hwy)
endif()
