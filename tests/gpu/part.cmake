if(ISOFEED_HAS_CUDA)
  file(GLOB cuda_sources CONFIGURE_DEPENDS gpu/cuda/*.cc gpu/cuda/*.cu)
  target_sources(gpu_test PRIVATE ${cuda_sources} image/encode.cc image/varied_jpegs.cc)
  find_package(JPEG REQUIRED)
  find_package(PNG REQUIRED)
  target_link_libraries(gpu_test PRIVATE
    CUDA::cudart_static JPEG::JPEG PNG::PNG ZLIB::ZLIB ${CMAKE_DL_LIBS})
endif()
