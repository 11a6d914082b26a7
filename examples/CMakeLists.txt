add_executable(minimal minimal.cc)
add_executable(demo demo.cc)
add_executable(train train.cc backend_cpu.cc)
foreach(example minimal demo train)
  # The trainer relies on these options to keep multiplies and adds apart.
  isofeed_compile_options(${example})
  target_link_libraries(${example} PRIVATE isofeed::isofeed)
endforeach()

target_link_libraries(train PRIVATE absl::flags absl::flags_parse Threads::Threads)
if(ISOFEED_HAS_CUDA)
  target_sources(train PRIVATE backend_cuda.cu)
  target_compile_definitions(train PRIVATE EXAMPLE_HAS_CUDA)
endif()
if(ISOFEED_HAS_MPI)
  target_compile_definitions(train PRIVATE EXAMPLE_HAS_MPI)
  target_link_libraries(train PRIVATE MPI::MPI_CXX)
endif()

# examples/c has a Makefile of its own, and examples/libtorch is its own project.
if(ISOFEED_C)
  add_executable(train_c c/train.c c/model.c c/state.c)
  set_target_properties(train_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF UNITY_BUILD OFF)
  target_compile_options(train_c PRIVATE -Wall -Wextra -pedantic -ffp-contract=off
    $<$<BOOL:${ISOFEED_WERROR}>:-Werror>)
  target_link_libraries(train_c PRIVATE isofeed::c Threads::Threads m)
endif()
