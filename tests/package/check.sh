#!/usr/bin/env bash
# Installs isofeed in one way, and runs a small trainer on it outside the
# checkout. Its checksums must be those that build/isofeed gives.
#
#   check.sh installed [BUILD]   cmake --install, moved, and find_package
#   check.sh deb FILE            the files of a .deb
#   check.sh subdirectory        add_subdirectory, which is only configured
#   check.sh fetch               FetchContent of the last commit
#   check.sh pip REQUIREMENT     a wheel, or a git+file:// URL
#   check.sh bare WHEEL          a wheel, in a new minimal Debian 12; it needs
#                                root, mmdebstrap and $DEBIAN_MIRROR
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$here" "$work/trainer"
table=$work/trainer/table.parquet
export ISOFEED_CACHE_DIR=$work/cache

fail() { echo "check.sh: $*" >&2; exit 1; }

sample_of() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{//!p}" "$root/$2"; }

checksums_of_tool() {
  "$1" run "${2:-$here/job.txtpb}" "${@:3}" --json | python3 -c '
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

# The C example, built with cc and pkg-config alone, is killed and then resumed
# on another number of ranks.
run_c_example() (
  cp -r "$root/examples/c" "$work/c" && cd "$work/c"
  PKG_CONFIG_PATH=$(dirname "$(find "$1" -name isofeed.pc)")
  export PKG_CONFIG_PATH
  make --quiet
  sample_of c docs/c.md >sample.c
  # shellcheck disable=SC2046
  cc -o sample sample.c $(pkg-config --cflags --libs isofeed)
  [[ $(./sample | head -n 1) == "8 rows" ]] || fail "the sample of docs/c.md is wrong"
  local steps=400
  ./train job.txtpb unbroken 1 $steps >/dev/null
  mkfifo progress
  ./train job.txtpb resumed 3 $((steps * 1000)) >progress &
  { read -r && kill -KILL $!; } <progress
  wait $! 2>/dev/null && fail "the C example was not killed"
  diff <(./train job.txtpb resumed 2 $steps | awk '/_checksum/ { print $2 }' | xargs) \
    <(checksums_of_tool "$1/bin/isofeed" job.txtpb --steps $steps) ||
    fail "the C example's checksums are not the tool's"
  cmp unbroken resumed || fail "the C example ended on other weights"
)

run_from_prefix() {
  run_c_example "$1"
  build_and_run -DCMAKE_PREFIX_PATH="$1"
  grep -q "^isofeed_DIR:PATH=$1/" "$work/build/CMakeCache.txt" ||
    fail "find_package found another isofeed than the one in $1"
  expect_checksums checksums_of_tool "$1/bin/isofeed"
  expect_table "$1/bin/isofeed" inspect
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
  bare)
    mmdebstrap --quiet --variant=minbase --skip=chroot/mount \
      --include=python3,dataset-fashion-mnist bookworm "$work/system" "${DEBIAN_MIRROR:?}"
    # The system has no /proc, from which the loader would learn where the tool is.
    in_system() {
      chroot "$work/system" env -i PYTHONPATH=/site LD_ORIGIN_PATH=/site/isofeed/_tool "$@"
    }
    if in_system dpkg-query -W | grep -e '-dev'; then fail "it has -dev packages"; fi
    pip install --quiet --target "$work/system/site" "$2"
    cp -r "$work/trainer" "$work/system"
    expect_checksums in_system python3 /trainer/trainer.py
    in_system python3 -c "$(sample_of python README.md)"
    [[ $(in_system python3 /site/bin/isofeed inspect /trainer/table.parquet) == *"n: int64[]"* ]] ||
      fail "the wheel's command cannot read a table"
    ;;
  *)
    sed -n '2,/^set /s/^# \?//p' "$0" >&2
    exit 2
    ;;
esac
echo "ok: $*"
