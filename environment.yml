# Everything needed to build isofeed, from conda-forge:
#
#   micromamba create -f environment.yml && micromamba activate isofeed
name: isofeed
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - c-compiler
  - cmake >=3.22
  - ninja
  - pkg-config
  - libabseil
  - libprotobuf
  - tbb-devel
  - spdlog
  - libhwy
  - xxhash
  - isa-l
  - zlib
  - libjpeg-turbo
  - libpng
  - libwebp
  - giflib
  - libsndfile
  - simdjson
  - zstd
  - liblzma-devel
  - libcurl
  - pugixml
  - libarrow >=25
  - libparquet >=25
  # The tool and the tests.
  - cli11
  - gtest
  - gmock
