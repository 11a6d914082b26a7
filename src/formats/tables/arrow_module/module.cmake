# The module that holds all use of Apache Arrow. The library loads it by name when
# it first meets a table, so its folder must be on the run path of whichever file
# holds the library's code. CMake puts link directories there.
if(NOT ISOFEED_HAS_ARROW)
  return()
endif()
include(GNUInstallDirs)

file(GLOB module_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cc)
add_library(isofeed_arrow MODULE ${module_sources})
isofeed_compile_options(isofeed_arrow)
target_include_directories(isofeed_arrow PRIVATE ${PROJECT_SOURCE_DIR} ${include_dir})
target_link_libraries(isofeed_arrow PRIVATE isofeed_arrow_libraries)
target_link_options(isofeed_arrow PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
set_target_properties(isofeed_arrow PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/modules
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
if(ISOFEED_ARROW_FILES)
  set_target_properties(isofeed_arrow PROPERTIES INSTALL_RPATH $ORIGIN)
else()
  set_target_properties(isofeed_arrow PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

set(module_folder ${CMAKE_INSTALL_LIBDIR}/isofeed)
add_dependencies(isofeed isofeed_arrow)
target_link_libraries(isofeed PRIVATE ${CMAKE_DL_LIBS})
target_link_directories(isofeed PUBLIC
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/modules> $<INSTALL_INTERFACE:${module_folder}>)
set_property(TARGET isofeed APPEND PROPERTY INSTALL_RPATH $ORIGIN/isofeed)
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/formats/tables/load_module.cc PROPERTIES
  COMPILE_DEFINITIONS ISOFEED_MODULE_FOLDER="${CMAKE_INSTALL_FULL_LIBDIR}/isofeed"
  SKIP_UNITY_BUILD_INCLUSION ON)
