find_package(ZLIB REQUIRED)
# Only libcurl's headers are needed, as the library is loaded on first use.
pkg_check_modules(curl REQUIRED libcurl>=7.87)
pkg_check_modules(pugixml REQUIRED pugixml)

file(GLOB_RECURSE store_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cc)
target_sources(isofeed PRIVATE ${store_sources})
target_link_libraries(isofeed PRIVATE ZLIB::ZLIB ${pugixml_LINK_LIBRARIES} ${CMAKE_DL_LIBS})
target_include_directories(isofeed SYSTEM PRIVATE ${curl_INCLUDE_DIRS} ${pugixml_INCLUDE_DIRS})
