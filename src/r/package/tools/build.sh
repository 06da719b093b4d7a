#!/bin/sh
# Builds pairfuse.so from the project's sources in src/core, with the project's own CMake files. R runs this in src.
set -eu

trap 'rm -rf core/build' EXIT
if ! cmake -S core -B core/build --log-level=WARNING -DPAIRFUSE_R=ON; then
  echo "pairfuse needs CMake, a C++20 compiler and some libraries. On Debian and Ubuntu:" >&2
  echo "  apt-get install @PACKAGES@" >&2
  exit 1
fi
cmake --build core/build --target pairfuse_r --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}"
cp core/build/r/pairfuse.so .
