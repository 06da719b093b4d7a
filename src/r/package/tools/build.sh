#!/bin/sh
# Builds pairfuse.so from the project's sources in src/core, with the project's own CMake files. R runs this in src.
#
# PAIRFUSE_R_LIBRARY may name a file in which the library is kept, so that a later installation of the same
# sources need not compile them again.
set -eu

if [ -f "${PAIRFUSE_R_LIBRARY:-}" ]; then
  cp "$PAIRFUSE_R_LIBRARY" pairfuse.so
  exit
fi

trap 'rm -rf core/build' EXIT
if ! cmake -S core -B core/build --log-level=WARNING -DPAIRFUSE_R=ON; then
  echo "pairfuse needs CMake, a C++20 compiler and some libraries. On Debian and Ubuntu:" >&2
  echo "  apt-get install @PACKAGES@" >&2
  exit 1
fi
cmake --build core/build --target pairfuse_r --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}"
cp core/build/r/pairfuse.so .
[ -z "${PAIRFUSE_R_LIBRARY:-}" ] || cp pairfuse.so "$PAIRFUSE_R_LIBRARY"
