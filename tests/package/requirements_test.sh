#!/usr/bin/env bash
# requirements_test.sh [CMAKE]
#
# Checks what the build does with made-up CUDA toolkits and Linux releases.
set -euo pipefail

cmake=${1:-cmake}
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# expect STATUS TEXT COMMAND...
expect() {
  local status=0 output
  output=$("${@:3}" 2>&1 | tr -s ' \n' ' ') || status=$?
  [[ $status == "$1" && $output == *"$2"* ]] && return
  echo "${*:3}: expected status $1 and \"$2\", but got $status and: $output"
  exit 1
}

# program NAME OUTPUT
program() {
  printf '#!/bin/sh\necho "%s"\n' "$2" >"$work/$1"
  chmod +x "$work/$1"
}

cat >"$work/cuda.cmake" <<SCRIPT
cmake_minimum_required(VERSION 3.22)
include("$root/cmake/CudaToolkit.cmake")
isofeed_check_cuda(usable version \${MODE} "\${NVCC}")
if(usable)
  isofeed_cuda_architectures(list \${version})
endif()
message("CUDA \${usable} [\${list}]")
SCRIPT

# cuda MODE [VERSION]
cuda() {
  program nvcc "Cuda compilation tools, release ${2:-}, V${2:-}.89"
  "$cmake" -DMODE="$1" -DNVCC="${2:+$work/nvcc}" -P "$work/cuda.cmake"
}

expect 0 "CUDA OFF" cuda AUTO
expect 1 "no working nvcc" cuda ON
expect 0 "CUDA OFF" cuda AUTO 11.8
expect 0 "is CUDA 11.8, which cannot compile C++20" cuda AUTO 11.8
expect 1 "is CUDA 9.2, which cannot compile C++20" cuda ON 9.2
for version in 12.0 12.6; do
  expect 0 "CUDA ON [75-real;80-real;90]" cuda ON $version
done
for version in 12.8 12.10 13.0; do
  expect 0 "CUDA ON [75-real;80-real;90;100-real;120]" cuda AUTO $version
done

expect 1 "conda-forge" "$cmake" -DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON \
  -P "$root/cmake/Dependencies.cmake"

# install_on ID VERSION [ISOFEED_NO_INSTALL]. It names no group, so it installs nothing.
install_on() {
  printf 'ID=%s\nVERSION_ID="%s"\n' "$1" "$2" >"$work/os-release"
  ISOFEED_OS_RELEASE=$work/os-release ISOFEED_NO_INSTALL=${3:-} "$root/tools/install_packages"
}

command -v apt-get >/dev/null || exit 0
expect 1 "Ubuntu 22.04 are too old" install_on ubuntu 22.04
expect 1 "ISOFEED_NO_INSTALL=1" install_on debian 11
expect 0 "" install_on ubuntu 22.04 1
expect 0 "" install_on ubuntu 24.04
expect 0 "" install_on debian 12
expect 0 "" install_on debian ""
expect 0 "" install_on linuxmint 22
