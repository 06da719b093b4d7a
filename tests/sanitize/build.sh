#!/usr/bin/env bash
# Builds the given targets in build-sanitize, with AddressSanitizer and UndefinedBehaviorSanitizer. It uses clang,
# so that one build serves libFuzzer too.
set -euo pipefail
cd "$(dirname "$0")/../.."
source scripts/packages.sh

require_packages "${build_packages[@]}" "${test_packages[@]}" clang libclang-rt-dev llvm
cmake -S . -B build-sanitize -G Ninja --log-level=WARNING -DPAIRFUSE_TESTS=ON -DPAIRFUSE_SANITIZE=ON \
  -DPAIRFUSE_FUZZ=ON -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_FLAGS_RELEASE="-O1 -D_GLIBCXX_ASSERTIONS"
cmake --build build-sanitize --target "$@"
