#!/usr/bin/env bash
# Fuzzes one reader: tests/fuzz/run.sh NAME [SECONDS], for NAME_fuzz.cpp. An input that fails is left in
# build-sanitize/fuzz, beside the corpus.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/sanitize/environment.sh

name=${1:?name a harness: tests/fuzz/NAME_fuzz.cpp}
tests/sanitize/build.sh "${name}_fuzz"
folders=("build-sanitize/fuzz/$name")
mkdir -p "${folders[0]}"
[[ ! -d tests/fuzz/seeds/$name ]] || folders+=("tests/fuzz/seeds/$name")
"build-sanitize/bin/${name}_fuzz" -max_total_time="${2:-600}" -timeout=20 \
  -print_final_stats=1 -artifact_prefix="${folders[0]}-" "${folders[@]}"
