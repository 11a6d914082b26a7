# Chooses a CUDA compiler, and the GPUs to compile for.

# Sets `result` to the GPUs to compile for. Machine code also runs on later GPUs
# of the same major version. An entry without a suffix also gets PTX, which the
# driver compiles for any later GPU that has no machine code here.
function(isofeed_cuda_architectures result version)
  if(version VERSION_GREATER_EQUAL 12.8)
    set(${result} 75-real 80-real 90 100-real 120 PARENT_SCOPE)
  else()
    set(${result} 75-real 80-real 90 PARENT_SCOPE)
  endif()
endfunction()

# Sets `usable` to whether `compiler`, which may be empty, can build isofeed, and
# `version` to its CUDA version. If it cannot, that is an error unless `mode` is
# AUTO.
function(isofeed_check_cuda usable version mode compiler)
  set(${usable} OFF PARENT_SCOPE)
  string(TOUPPER "${mode}" mode)
  if(NOT compiler)
    if(NOT mode STREQUAL AUTO)
      message(FATAL_ERROR "ISOFEED_CUDA is ON but no working nvcc was found. "
                          "Put it on PATH, or pass -DISOFEED_CUDA=OFF.")
    endif()
    return()
  endif()

  # A compiler other than nvcc names no release, and is left to try.
  set(found 12.0)
  execute_process(COMMAND ${compiler} --version OUTPUT_VARIABLE banner ERROR_QUIET)
  if(banner MATCHES "release ([0-9]+\\.[0-9]+)")
    set(found ${CMAKE_MATCH_1})
  endif()
  if(found VERSION_LESS 12.0)
    set(problem "${compiler} is CUDA ${found}, which cannot compile C++20")
    set(fix "pass -DCMAKE_CUDA_COMPILER= with the nvcc of CUDA 12.0 or later")
    if(NOT mode STREQUAL AUTO)
      message(FATAL_ERROR "ISOFEED_CUDA is ON but ${problem}; ${fix}, or pass -DISOFEED_CUDA=OFF.")
    endif()
    message(NOTICE "isofeed: building without CUDA, as ${problem}; for GPU staging, ${fix}.")
    return()
  endif()
  set(${usable} ON PARENT_SCOPE)
  set(${version} ${found} PARENT_SCOPE)
endfunction()
