# A trainer's own project. check.sh builds a copy of it outside the checkout.
cmake_minimum_required(VERSION 3.22)
project(trainer LANGUAGES CXX)
enable_testing()

if(ISOFEED_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(isofeed GIT_REPOSITORY ${ISOFEED_GIT_URL}
                               GIT_TAG ${ISOFEED_GIT_TAG})
  FetchContent_MakeAvailable(isofeed)
elseif(ISOFEED_FOLDER)
  add_subdirectory(${ISOFEED_FOLDER} isofeed)
else()
  find_package(isofeed 0.2 REQUIRED)
endif()

add_executable(trainer trainer.cc)
target_link_libraries(trainer PRIVATE isofeed::isofeed)
