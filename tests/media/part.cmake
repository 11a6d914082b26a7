find_package(ZLIB REQUIRED)
target_sources(media_test PRIVATE formats/writers.cc)
target_link_libraries(media_test PRIVATE ZLIB::ZLIB)

if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  # It compiles the code under test itself, to instrument it.
  add_executable(audio_fuzzer EXCLUDE_FROM_ALL media/audio_fuzzer.cc
    ${PROJECT_SOURCE_DIR}/src/store/bytes.cc
    ${PROJECT_SOURCE_DIR}/src/transforms/audio_decoder.cc
    ${PROJECT_SOURCE_DIR}/src/transforms/audio_header.cc)
  isofeed_compile_options(audio_fuzzer TEST)
  target_include_directories(audio_fuzzer PRIVATE
    ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/include)
  target_compile_options(audio_fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_options(audio_fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(audio_fuzzer PRIVATE
    absl::statusor absl::strings PkgConfig::codecs)
endif()
