# The servers, which the tests of other folders may link too.
add_library(remote_servers STATIC
  remote/http_server.cc remote/object_server.cc remote/remote_environment.cc)
isofeed_compile_options(remote_servers TEST)
target_link_libraries(remote_servers PUBLIC test_support)

target_link_libraries(remote_test PRIVATE remote_servers)
target_link_libraries(property_test PRIVATE remote_servers)
