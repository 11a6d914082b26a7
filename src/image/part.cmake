find_package(JPEG REQUIRED)  # libjpeg-turbo: plain libjpeg cannot crop.
find_package(PNG REQUIRED)
find_package(GIF 5.1 REQUIRED)
find_package(ZLIB REQUIRED)

file(GLOB image_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cc)
target_sources(isofeed PRIVATE ${image_sources})
target_link_libraries(isofeed PRIVATE JPEG::JPEG PNG::PNG GIF::GIF ZLIB::ZLIB)
