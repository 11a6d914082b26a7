#!/usr/bin/env bash
# Usage: tests/formats/fuzz.sh [SECONDS [PARSER...]]
# Runs each parser's fuzzer for SECONDS under ASan and UBSan. Corpora, logs and
# failing inputs stay in build-fuzz/fuzz.
set -euo pipefail
cd "$(dirname "$0")/../.."

seconds=${1:-180}
parsers=("${@:2}")
if ((${#parsers[@]} == 0)); then
  parsers=(braces detect example idx jsonl lines mds megatron npy npz tar
    tfrecord tokens)
fi

[[ -e build-fuzz/build.ninja ]] || cmake --preset fuzz
cmake --build build-fuzz --target "${parsers[@]/%/_fuzzer}"
for parser in "${parsers[@]}"; do
  corpus=build-fuzz/fuzz/$parser
  mkdir -p "$corpus"
  # No input is over 8 KiB, so an allocation of 64 MiB trusted a header.
  if ! ISOFEED_LOG=off "build-fuzz/tests/${parser}_fuzzer" \
    -max_total_time="$seconds" -max_len=8192 -timeout=20 -malloc_limit_mb=64 \
    -artifact_prefix="$corpus-" "$corpus" 2>"$corpus.log"; then
    tail -n 60 "$corpus.log"
    exit 1
  fi
  echo "$parser: $(tail -n 1 "$corpus.log")"
done
