if(ISOFEED_TOOL)
  find_package(CLI11 CONFIG REQUIRED)
  file(GLOB tool_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cc)
  add_executable(isofeed_tool ${tool_sources})
  isofeed_compile_options(isofeed_tool)
  set_target_properties(isofeed_tool PROPERTIES
    OUTPUT_NAME isofeed RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(isofeed_tool PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(isofeed_tool PRIVATE
    isofeed absl::str_format CLI11::CLI11)
  # Parsing arguments needs no speed, and CLI11 is slow to optimise.
  set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/main.cc PROPERTIES
    COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)
  if(ISOFEED_HAS_MPI)
    target_compile_definitions(isofeed_tool PRIVATE ISOFEED_HAS_MPI)
    target_link_libraries(isofeed_tool PRIVATE MPI::MPI_CXX)
  endif()
endif()
