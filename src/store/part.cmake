find_package(ZLIB REQUIRED)

file(GLOB_RECURSE store_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cc)
target_sources(isofeed PRIVATE ${store_sources})
target_link_libraries(isofeed PRIVATE ZLIB::ZLIB)
