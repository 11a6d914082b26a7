pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)

file(GLOB_RECURSE format_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cc)
target_sources(isofeed PRIVATE ${format_sources})
target_link_libraries(isofeed PRIVATE PkgConfig::isal)
