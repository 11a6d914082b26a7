# The servers, which the tests of other folders may link too.
add_library(remote_servers STATIC
  remote/http_server.cc remote/minio.cc remote/object_server.cc remote/remote_environment.cc)
isofeed_compile_options(remote_servers TEST)
target_link_libraries(remote_servers PUBLIC test_support)

target_sources(remote_test PRIVATE formats/writers.cc)
find_package(ZLIB REQUIRED)
target_link_libraries(remote_test PRIVATE remote_servers ZLIB::ZLIB)
target_link_libraries(property_test PRIVATE remote_servers)
