# Builds a release's examples, from the folder EXAMPLES, on an installed isofeed.
cmake_minimum_required(VERSION 3.22)
project(released_examples CXX)

find_package(isofeed 0.1 CONFIG REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(Threads REQUIRED)

add_executable(minimal ${EXAMPLES}/minimal.cc)
add_executable(demo ${EXAMPLES}/demo.cc)
add_executable(train ${EXAMPLES}/train.cc ${EXAMPLES}/backend_cpu.cc)
foreach(example minimal demo train)
  target_compile_options(${example} PRIVATE -O1 -ffp-contract=off)
  target_link_libraries(${example} PRIVATE isofeed::isofeed)
endforeach()
target_link_libraries(train PRIVATE absl::flags absl::flags_parse Threads::Threads)
