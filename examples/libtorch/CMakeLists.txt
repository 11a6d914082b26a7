# Configure it with both installations, as in:
#   cmake -B build -DCMAKE_PREFIX_PATH="$HOME/.local;$HOME/libtorch"
cmake_minimum_required(VERSION 3.22)
project(torch_trainer LANGUAGES CXX)

find_package(isofeed REQUIRED)
find_package(Torch REQUIRED)

add_executable(train train.cc)
target_link_libraries(train PRIVATE isofeed::isofeed ${TORCH_LIBRARIES})
