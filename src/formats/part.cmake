find_package(ZLIB REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)

file(GLOB format_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cc
     ${CMAKE_CURRENT_LIST_DIR}/io/*.cc)
target_sources(isofeed PRIVATE ${format_sources})
target_link_libraries(isofeed PRIVATE ZLIB::ZLIB PkgConfig::isal)
