if(ISOFEED_TOOL AND ISOFEED_EXAMPLES)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  set(script ${CMAKE_CURRENT_LIST_DIR}/samples.py)
  file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
  add_custom_command(OUTPUT doc_samples.cc DEPENDS ${script} ${pages}
                     COMMAND Python3::Interpreter ${script} source doc_samples.cc)
  add_executable(doc_samples ${CMAKE_CURRENT_BINARY_DIR}/doc_samples.cc)
  isofeed_compile_options(doc_samples TEST)
  set_target_properties(doc_samples PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(doc_samples PRIVATE -w)
  target_link_libraries(doc_samples PRIVATE isofeed)
  add_test(NAME Docs.SamplesRun COMMAND Python3::Interpreter ${script} run
           $<TARGET_FILE:doc_samples> $<TARGET_FILE:isofeed_tool>)
endif()
