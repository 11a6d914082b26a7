if(ISOFEED_HAS_CUDA)
  target_sources(isofeed PRIVATE gpu/buffer.cc gpu/constants.cc gpu/copy_queue.cc
                 gpu/gather_kernel.cu gpu/gpu.cc gpu/gpu_staging.cc
                 gpu/image_kernels.cu gpu/mix_kernel.cu gpu/pinned_source.cc
                 gpu/kernels.cu gpu/routes.cc gpu/stage_runner.cc gpu/trace.cc)
  target_link_libraries(isofeed PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
  target_sources(isofeed PRIVATE gpu/without_cuda.cc)
endif()
