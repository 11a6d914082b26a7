# Finds Apache Arrow C++ as ISOFEED_ARROW says, and sets ISOFEED_HAS_ARROW. With
# it come the target isofeed_arrow_libraries, and ISOFEED_ARROW_FILES: the files
# that must be installed beside the module, which are none for the system's Arrow.
set(ISOFEED_HAS_ARROW OFF)
set(ISOFEED_ARROW_FILES)
if(NOT ISOFEED_ARROW MATCHES "^(AUTO|ON|SYSTEM|WHEEL|OFF)$")
  message(FATAL_ERROR "ISOFEED_ARROW is ${ISOFEED_ARROW}; give AUTO, ON, SYSTEM, WHEEL or OFF.")
endif()
if(NOT ISOFEED_ARROW)
  return()
endif()

set(arrow_problem "No Arrow 25 or later with Parquet and CSV is installed.")
if(NOT ISOFEED_ARROW STREQUAL WHEEL)
  # Arrow's package takes another major version for a mismatch, so none is asked for.
  find_package(Arrow CONFIG QUIET)
  if(Arrow_FOUND AND Arrow_VERSION VERSION_GREATER_EQUAL 25 AND ARROW_CSV)
    find_package(Parquet CONFIG QUIET)
  endif()
  if(TARGET Parquet::parquet_shared AND Arrow_VERSION VERSION_GREATER_EQUAL 25)
    add_library(isofeed_arrow_libraries INTERFACE)
    target_link_libraries(isofeed_arrow_libraries INTERFACE
      Parquet::parquet_shared Arrow::arrow_shared)
    set(ISOFEED_HAS_ARROW ON)
    return()
  endif()
endif()

if(CMAKE_CROSSCOMPILING)
  string(APPEND arrow_problem " A cross build does not download it.")
elseif(NOT ISOFEED_ARROW STREQUAL SYSTEM)
  find_program(ISOFEED_FETCH_PYTHON python3)
  set(arrow_python ${ISOFEED_FETCH_PYTHON})
  if(SKBUILD)
    set(arrow_python ${Python_EXECUTABLE})
  endif()
  execute_process(COMMAND ${arrow_python} ${CMAKE_CURRENT_LIST_DIR}/../tools/fetch_arrow
    OUTPUT_VARIABLE arrow_folder OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE arrow_result)
  if(arrow_result EQUAL 0)
    file(GLOB ISOFEED_ARROW_FILES ${arrow_folder}/lib/*)
    file(GLOB arrow_libraries ${arrow_folder}/lib/*.so.*)
    add_library(isofeed_arrow_libraries INTERFACE)
    target_include_directories(isofeed_arrow_libraries SYSTEM INTERFACE ${arrow_folder}/include)
    target_link_libraries(isofeed_arrow_libraries INTERFACE ${arrow_libraries})
    set(ISOFEED_HAS_ARROW ON)
    return()
  endif()
  set(arrow_problem "Apache Arrow could not be downloaded, which takes python3 and pip.")
endif()

string(CONCAT arrow_advice "${arrow_problem} Without it, isofeed refuses Parquet, Arrow and CSV "
  "files. Install python3-pip, or libarrow and libparquet from conda-forge, and configure again; "
  "or pass -DISOFEED_ARROW=OFF.")
if(ISOFEED_ARROW STREQUAL AUTO)
  message(WARNING "${arrow_advice}")
else()
  message(FATAL_ERROR "${arrow_advice}")
endif()
