#!/usr/bin/env bash
# Installs isofeed in one way, and runs a small trainer on it outside the
# checkout. Its checksums must be those that build/isofeed gives.
#
#   check.sh installed [BUILD]   cmake --install, moved, and find_package
#   check.sh deb FILE            the files of a .deb
#   check.sh subdirectory        add_subdirectory, which is only configured
#   check.sh fetch               FetchContent of the last commit
#   check.sh pip REQUIREMENT     a wheel, or a git+file:// URL
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$here" "$work/trainer"
table=$work/trainer/table.csv
printf 'n\n7\n' >"$table"
export ISOFEED_CACHE_DIR=$work/cache

fail() { echo "check.sh: $*" >&2; exit 1; }

checksums_of_tool() {
  "$1" run "$here/job.txtpb" --json | python3 -c '
import json, sys
run = json.load(sys.stdin)
print(run["order_checksum"], run["content_checksum"])'
}

expect_checksums() {
  local expected found
  expected=$(checksums_of_tool "$root/build/isofeed")
  found=$("$@")
  [[ $found == "$expected" ]] || fail "$* gave $found, not $expected"
}

expect_table() {
  [[ $("$@" "$table") == *"n: int64[]"* ]] || fail "$* cannot read a table"
}

# The trainer must get none of isofeed's tests, programs or flags.
configure() {
  cmake -S "$work/trainer" -B "$work/build" -G Ninja --log-level=WARNING \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "$@"
  local command commands=$work/build/compile_commands.json
  command=$(grep '"command":.*/trainer\.dir/' "$commands") ||
    fail "$commands has no command for the trainer"
  if grep -E ' -(W|f|O|m)' <<<"$command"; then fail "these flags leaked"; fi
  if grep -E '"file":.*/(tests|examples|bench|cli)/' "$commands"; then
    fail "the trainer's build compiles more than the library"
  fi
}

build_and_run() {
  configure "$@"
  cmake --build "$work/build" | tail -n 20
  expect_checksums "$work/build/trainer"
  expect_table "$work/build/trainer"
}

run_from_prefix() {
  build_and_run -DCMAKE_PREFIX_PATH="$1"
  grep -q "^isofeed_DIR:PATH=$1/" "$work/build/CMakeCache.txt" ||
    fail "find_package found another isofeed than the one in $1"
  expect_checksums checksums_of_tool "$1/bin/isofeed"
  expect_table "$1/bin/isofeed" inspect --format csv
}

case ${1:-} in
  installed)
    cmake --install "${2:-$root/build}" --prefix "$work/first" >/dev/null
    mv "$work/first" "$work/moved"
    run_from_prefix "$work/moved"
    ;;
  deb)
    dpkg-deb --extract "$2" "$work/deb"
    run_from_prefix "$work/deb/usr"
    ;;
  subdirectory)
    configure -DISOFEED_FOLDER="$root"
    ;;
  fetch)
    build_and_run -DISOFEED_GIT_URL="file://$root" -DCMAKE_UNITY_BUILD=ON \
      -DISOFEED_GIT_TAG="$(git -C "$root" rev-parse HEAD)"
    ;;
  pip)
    python3 -m venv "$work/venv"
    "$work/venv/bin/pip" install --quiet "$2"
    expect_checksums "$work/venv/bin/python" -I "$work/trainer/trainer.py"
    ;;
  *)
    sed -n '2,/^set /s/^# \?//p' "$0" >&2
    exit 2
    ;;
esac
echo "ok: $*"
