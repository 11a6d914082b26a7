if(TARGET gpu_bench)
  target_sources(gpu_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests/gpu/cuda/kernels.cu)
endif()
