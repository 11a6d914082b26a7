# A process can hold one copy of isofeed, so this program has only the shared one.
set_target_properties(c_test PROPERTIES LINK_LIBRARIES
  "isofeed::c;absl::statusor;GTest::gmock;GTest::gtest_main")
target_sources(c_test PRIVATE support/temp_dir.cc)
target_include_directories(c_test PRIVATE ${PROJECT_SOURCE_DIR})
add_test(NAME CApi.KeepsItsAbi COMMAND
  ${CMAKE_CURRENT_LIST_DIR}/check_abi ${CMAKE_C_COMPILER} $<TARGET_FILE:isofeed_c>)
