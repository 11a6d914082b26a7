target_link_libraries(c_test PRIVATE isofeed::c)
add_test(NAME CApi.KeepsItsAbi COMMAND
  ${CMAKE_CURRENT_LIST_DIR}/check_abi ${CMAKE_C_COMPILER} $<TARGET_FILE:isofeed_c>)
