# Options for the project's own targets. All are private, so none reaches a
# program that links isofeed.
function(isofeed_compile_options target)
  cmake_parse_arguments(arg "TEST" "" "" ${ARGN})
  target_compile_features(${target} PRIVATE cxx_std_20)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY Static)

  # Contraction and fast-math would make floats depend on compiler and CPU.
  set(cxx -Wall -Wextra -ffp-contract=off -fno-fast-math)
  set(cuda --fmad=false --expt-relaxed-constexpr -Xcompiler=-ffp-contract=off)
  if(CMAKE_VERSION VERSION_LESS 3.25.2)  # It ignores CUDA_STANDARD 20.
    list(APPEND cuda -std=c++20)
  endif()
  if(arg_TEST)
    list(APPEND cxx -Wno-sign-compare -Wno-missing-field-initializers)
    if(NOT ISOFEED_SANITIZE)
      list(APPEND cxx -O1)  # Quick both to compile and to run.
    endif()
  elseif(ISOFEED_WERROR)
    list(APPEND cxx -Werror)
    list(APPEND cuda --Werror=all-warnings)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # GCC 12 reports these inside the standard library, wrongly.
    list(APPEND cxx -Wno-restrict -Wno-maybe-uninitialized)
  endif()
  if(ISOFEED_SANITIZE)
    list(APPEND cxx -fsanitize=${ISOFEED_SANITIZE} -fno-sanitize-recover=all
         -fno-omit-frame-pointer)
    target_link_options(${target} PUBLIC -fsanitize=${ISOFEED_SANITIZE})
  endif()
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${cxx}>" "$<$<COMPILE_LANGUAGE:CUDA>:${cuda}>")
endfunction()
