find_package(ZLIB REQUIRED)
target_sources(formats_test PRIVATE formats/reading.cc formats/writers.cc)
target_link_libraries(formats_test PRIVATE ZLIB::ZLIB)
