# An independent model of docs/order.md, against the table and against the tool.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
set(model ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_LIST_DIR})

if(NOT ISOFEED_SANITIZE)  # It runs no C++.
  add_test(NAME Model.GivesTheGoldenValues COMMAND ${model}/check_golden.py)
endif()
if(ISOFEED_TOOL)
  add_test(NAME Model.AgreesWithTheToolOnRandomSpecs
           COMMAND ${model}/check_random.py $<TARGET_FILE:isofeed_tool>)
endif()
