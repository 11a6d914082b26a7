# Highway comes first, as it is what an older distribution lacks.
find_package(hwy CONFIG QUIET)
if(NOT hwy_FOUND)
  message(FATAL_ERROR
    "Highway's CMake package was not found. On Debian 12 or Ubuntu 24.04 and later, install "
    "libhwy-dev. Older releases, such as Ubuntu 22.04, lack the package; there, take the "
    "dependencies from conda-forge: micromamba create -f environment.yml && "
    "micromamba activate isofeed")
endif()
find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
# The libraries that parse and decode data. A program that links the static
# library needs the same list.
set(ISOFEED_CODECS simdjson libzstd liblzma sndfile libwebp libwebpdemux)
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET ${ISOFEED_CODECS})

# Recent Protocol Buffers ship a config file; Debian 12's needs CMake's module.
find_package(Protobuf CONFIG QUIET)
set(ISOFEED_PROTOBUF_MODE CONFIG)
if(NOT Protobuf_FOUND)
  set(ISOFEED_PROTOBUF_MODE MODULE)
  find_package(Protobuf MODULE REQUIRED)
endif()

set(ISOFEED_HAS_CUDA OFF)
if(ISOFEED_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  include(${CMAKE_CURRENT_LIST_DIR}/CudaToolkit.cmake)
  isofeed_check_cuda(ISOFEED_HAS_CUDA cuda_version ${ISOFEED_CUDA} "${CMAKE_CUDA_COMPILER}")
endif()
if(ISOFEED_HAS_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    isofeed_cuda_architectures(CMAKE_CUDA_ARCHITECTURES ${cuda_version})
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
endif()

set(ISOFEED_HAS_MPI OFF)
if(ISOFEED_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
  if(MPI_CXX_FOUND)
    set(ISOFEED_HAS_MPI ON)
  elseif(NOT ISOFEED_MPI STREQUAL AUTO)
    message(FATAL_ERROR "ISOFEED_MPI is ON but MPI was not found. "
                        "Install libopenmpi-dev, or pass -DISOFEED_MPI=OFF.")
  endif()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Arrow.cmake)
message(STATUS
  "isofeed: CUDA ${ISOFEED_HAS_CUDA}, MPI ${ISOFEED_HAS_MPI}, Arrow ${ISOFEED_HAS_ARROW}")
