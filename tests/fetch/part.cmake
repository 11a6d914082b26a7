find_package(ZLIB REQUIRED)
target_sources(fetch_test PRIVATE formats/writers.cc)
target_link_libraries(fetch_test PRIVATE ZLIB::ZLIB)
