# The extension module isofeed._core. It uses the public API, and the
# helpers in src/base and src/sharding.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(NB_HAS_MTLS_GNU2 OFF)  # A flag that clang-tidy does not know.
nanobind_add_module(isofeed_python STABLE_ABI NB_SUPPRESS_WARNINGS
  NB_DOMAIN isofeed batch.cc bindings.cc forensics.cc interpreter.cc iterator.cc
  module.cc options.cc replay.cc shared_iterator.cc)
get_directory_property(nanobind_targets BUILDSYSTEM_TARGETS)
list(REMOVE_ITEM nanobind_targets isofeed_python)
set_target_properties(${nanobind_targets} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

isofeed_compile_options(isofeed_python)
target_include_directories(isofeed_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(isofeed_python PRIVATE isofeed absl::function_ref)
# Nothing but the entry point is exported, so nothing meets the copies of
# Abseil, Protocol Buffers and the CUDA runtime in TensorFlow or PyTorch.
target_link_options(isofeed_python PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(isofeed_python PROPERTIES
  OUTPUT_NAME _core INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS isofeed_python DESTINATION isofeed
        COMPONENT python EXCLUDE_FROM_ALL)
if(ISOFEED_TOOL)
  # The package's `isofeed` command runs this program.
  set_property(TARGET isofeed_tool APPEND PROPERTY INSTALL_RPATH $ORIGIN/../_arrow)
  set_target_properties(isofeed_tool PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  add_dependencies(isofeed_python isofeed_tool)
  install(TARGETS isofeed_tool DESTINATION isofeed/_tool
          COMPONENT python EXCLUDE_FROM_ALL)
endif()
if(ISOFEED_HAS_ARROW)
  set_property(TARGET isofeed_python APPEND PROPERTY INSTALL_RPATH $ORIGIN/_arrow)
  install(TARGETS isofeed_arrow DESTINATION isofeed/_arrow
          COMPONENT python EXCLUDE_FROM_ALL)
  install(FILES ${ISOFEED_ARROW_FILES} DESTINATION isofeed/_arrow
          COMPONENT python EXCLUDE_FROM_ALL)
endif()
if(NOT SKBUILD)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/python/isofeed DESTINATION .
          COMPONENT python EXCLUDE_FROM_ALL PATTERN __pycache__ EXCLUDE)
endif()
