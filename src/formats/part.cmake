pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)

file(GLOB_RECURSE format_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cc)
list(FILTER format_sources EXCLUDE REGEX "/tables/arrow_module/")
target_sources(isofeed PRIVATE ${format_sources})
target_link_libraries(isofeed PRIVATE PkgConfig::isal)

include(${CMAKE_CURRENT_LIST_DIR}/tables/arrow_module/module.cmake)
