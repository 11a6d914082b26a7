find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(test_support STATIC ${support_sources})
isofeed_compile_options(test_support TEST)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(test_support SYSTEM
  PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(test_support PUBLIC
  isofeed absl::str_format PkgConfig::codecs protobuf::libprotobuf GTest::gmock GTest::gtest_main)

# Each folder of *_test files is one program. A part.cmake beside them can
# add to it, or add tests of another kind.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE
     ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM folders base sharding)  # Too small: they join rng_test.
if(NOT TARGET isofeed_c)
  list(REMOVE_ITEM folders c)
endif()
foreach(folder ${folders})
  file(GLOB test_sources CONFIGURE_DEPENDS ${folder}/*_test.cc)
  if(test_sources)
    add_executable(${folder}_test ${test_sources})
    isofeed_compile_options(${folder}_test TEST)
    target_link_libraries(${folder}_test PRIVATE test_support)
    gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST
                         DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300 LABELS ${folder})
  endif()
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/part.cmake)
    include(${folder}/part.cmake)
  endif()
endforeach()
