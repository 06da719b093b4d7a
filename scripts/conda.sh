#!/usr/bin/env bash
# Builds and tests with conda-forge's present libraries, without root: scripts/conda.sh gcc|clang openmpi|mpich.
# The environment and the build go in build-conda-COMPILER-MPI. Further arguments go to CMake. CONDA names a tool
# to use in place of micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

case ${1:-}-${2:-} in
  gcc-openmpi | gcc-mpich) c=gcc cxx=g++ compiler=gxx ;;
  clang-openmpi | clang-mpich) c=clang cxx=clang++ compiler=clangxx ;;
  *)
    echo "Usage: scripts/conda.sh gcc|clang openmpi|mpich [CMake's arguments]" >&2
    exit 2
    ;;
esac
build=$PWD/build-conda-$1-$2
prefix=$build/environment

if [[ ! -x $prefix/bin/cmake ]]; then
  "${CONDA:-micromamba}" create --yes --quiet --prefix "$prefix" --file environment.yml "$1" "$compiler" "$2"
fi
export PATH=$prefix/bin:$PATH
cmake --preset tests -B "$build" --log-level=WARNING -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_C_COMPILER="$c" \
  -DCMAKE_CXX_COMPILER="$cxx" "${@:3}"
cmake --build "$build"

allow_mpi_as_root
ctest --test-dir "$build" --output-on-failure
# The tests on a cluster use the system's Slurm, whose plugins serve the system's MPI.
PAIRFUSE=$build/bin/pairfuse python -m pytest -q -n 2 -rs tests/cli --ignore tests/cli/test_cluster.py
