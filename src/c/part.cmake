# The C API is always a shared library, so that its users link nothing else. Its
# SOVERSION counts breaks of the ABI, of which there are to be none.
if(NOT ISOFEED_C)
  return()
endif()
file(GLOB c_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cc)
add_library(isofeed_c SHARED ${c_sources})
add_library(isofeed::c ALIAS isofeed_c)
isofeed_compile_options(isofeed_c)
target_compile_definitions(isofeed_c PRIVATE ISOFEED_VERSION="${PROJECT_VERSION}")
target_include_directories(isofeed_c
  PUBLIC $<BUILD_INTERFACE:${include_dir}> PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(isofeed_c PRIVATE isofeed)
# The library's threads outlive their iterators, so it must never be unloaded.
target_link_options(isofeed_c PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(isofeed_c PROPERTIES
  EXPORT_NAME c SOVERSION 1 INSTALL_RPATH "$ORIGIN;$ORIGIN/isofeed")
