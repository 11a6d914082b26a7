# For tests/portability/run: every test that pins bytes, in one program.
add_executable(pinned_bytes EXCLUDE_FROM_ALL portability/every_target_main.cc
  golden/golden_test.cc image/decode_test.cc image/encode.cc
  image/resize_test.cc image/run_stage.cc)
isofeed_compile_options(pinned_bytes TEST)
target_compile_options(pinned_bytes PRIVATE -O0)
set_target_properties(pinned_bytes PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
target_link_libraries(pinned_bytes PRIVATE test_support JPEG::JPEG PNG::PNG hwy::hwy)
