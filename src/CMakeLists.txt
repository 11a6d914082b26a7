# The public headers sit at the top of the tree but are included as
# <isofeed/...>, so the build tree links to them under that name.
set(include_dir ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${include_dir}/isofeed)
foreach(entry rng sharding pipeline isofeed.h c.h)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${entry} ${include_dir}/isofeed/${entry}
       SYMBOLIC)
endforeach()

set(generated_dir ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_dir})
file(GLOB protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/*.proto)
set(proto_sources)
foreach(proto ${protos})
  get_filename_component(name ${proto} NAME_WE)
  # Protocol Buffers knows a file by its name throughout the process, so the
  # prefix keeps these apart from a trainer's own.
  set(stem ${generated_dir}/isofeed/proto/${name}.pb)
  add_custom_command(
    OUTPUT ${stem}.cc ${stem}.h
    COMMAND protobuf::protoc --experimental_allow_proto3_optional
            -Iisofeed=${PROJECT_SOURCE_DIR} --cpp_out=${generated_dir} ${proto}
    DEPENDS ${protos})
  list(APPEND proto_sources ${stem}.cc)
endforeach()
set(proto_options -w)
if(NOT ISOFEED_SANITIZE)
  list(APPEND proto_options -O1)
endif()
set_source_files_properties(${proto_sources} PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "${proto_options}")

set(sources)
foreach(folder base rng sharding order load transforms prepare deliver replay compile api)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${folder}/*.cc)
  list(APPEND sources ${found})
endforeach()
# Highway includes these once for each vector target.
file(GLOB vector_sources CONFIGURE_DEPENDS */*_simd.cc)
set_source_files_properties(${vector_sources} PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON)

add_library(isofeed ${sources} ${proto_sources})
add_library(isofeed::isofeed ALIAS isofeed)
isofeed_compile_options(isofeed)
set_target_properties(isofeed PROPERTIES
  POSITION_INDEPENDENT_CODE ON DEFINE_SYMBOL "" VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(BUILD_SHARED_LIBS)
  target_link_options(isofeed PRIVATE
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
endif()
target_compile_options(isofeed PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
target_compile_features(isofeed PUBLIC cxx_std_20)
target_compile_definitions(isofeed PRIVATE ISOFEED_VERSION="${PROJECT_VERSION}")
target_include_directories(isofeed
  PUBLIC $<BUILD_INTERFACE:${include_dir}>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(isofeed SYSTEM PRIVATE ${generated_dir})
target_link_libraries(isofeed
  PUBLIC absl::status absl::statusor absl::span absl::strings
  PRIVATE absl::str_format protobuf::libprotobuf TBB::tbb spdlog::spdlog
          hwy::hwy PkgConfig::xxhash PkgConfig::codecs Threads::Threads)

if(ISOFEED_SANITIZE STREQUAL thread)
  target_compile_definitions(isofeed PRIVATE ISOFEED_PLAIN_THREADS)
endif()

# Folders with dependencies of their own add themselves to the library.
file(GLOB parts CONFIGURE_DEPENDS */part.cmake)
foreach(part ${parts})
  include(${part})
endforeach()
isofeed_unity_by_folder(isofeed)
