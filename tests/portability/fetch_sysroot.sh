#!/usr/bin/env bash
# Unpacks Debian's arm64 builds of isofeed's dependencies in a folder. It needs
# no root, and changes nothing outside that folder.
set -euo pipefail
sysroot=$(realpath -m "${1:?usage: fetch_sysroot.sh FOLDER}")
state=$sysroot/apt
mkdir -p "$state"/{lists,archives}/partial
touch "$state/status"

apt=(apt-get -qq -oAPT::Architecture=arm64 -oAPT::Architectures=arm64
  -oDir::State="$state" -oDir::State::status="$state/status" -oDir::Cache="$state"
  -oAPT::Sandbox::User="$(id -un)" -oDebug::NoLocking=true)
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends \
  libabsl-dev libgmock-dev libhwy-dev libisal-dev libjpeg-dev libpng-dev \
  libprotobuf-dev libspdlog-dev libtbb-dev libxxhash-dev zlib1g-dev
for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$sysroot"; done

# Absolute links would lead to this machine's own libraries.
find "$sysroot" -type l -lname '/*' | while read -r link; do
  ln -sfr "$sysroot$(readlink "$link")" "$link"
done
rm -r "$state"
touch "$sysroot/complete"
