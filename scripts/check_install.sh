#!/usr/bin/env bash
# Tries the ways to get pairfuse: cmake --install, the Debian package, a build without MPI, and FetchContent.
# It needs a finished build, changes nothing on the system, and fetches the last commit.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh
require_packages git "${packaging_packages[@]}"
allow_mpi_as_root
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# The command must find the three groups that were simulated.
expect_groups() {
  mpirun -n 2 --oversubscribe "$@" | tee output
  grep -Eq '(Found|converged:) 3 clusters' output
}

build_project() {
  cmake -G Ninja --log-level=WARNING -S "$1" -B "$2" "${@:3}"
  cmake --build "$2" >log || { cat log && false; }
}

try_prefix() {
  "$1/bin/pairfuse" simulate counts --out counts.csv --force --quiet
  expect_groups "$1/bin/pairfuse" fit counts.csv --model multinomial --unit unit --out result --force
  test -s result/report.html
  build_project "$1/share/doc/pairfuse/examples/huber" "$1-example" -DCMAKE_PREFIX_PATH="$1"
  grep -qF "pairfuse_DIR:PATH=$1/" "$1-example/CMakeCache.txt"
  expect_groups "$1-example/huber"
}

echo "== cmake --install"
cmake --install "$checkout/build" --prefix "$scratch/prefix" >log
try_prefix "$scratch/prefix"

echo "== The library leaves MPI's life, the terminal, signals and the process to its caller"
nm --undefined-only --print-file-name "$(find prefix -name libpairfuse.a)" >symbols
grep -q ' MPI_Isend$' symbols
forbidden='MPI_(Init|Init_thread|Finalize|Abort)|ompi_mpi_comm_world|_?exit|signal|sigaction'
forbidden+='|std(out|err)|(__)?v?printf(_chk)?|puts|_ZSt4c(out|err|log)|_ZN3fmt.*vprint.*'
if grep -E " ($forbidden)$" symbols; then
  exit 1
fi

echo "== The Debian package"
cpack --config "$checkout/build/CPackConfig.cmake" -B "$scratch/package" >log
dpkg-deb --field package/pairfuse_*.deb Depends | grep hdf5
dpkg-deb --extract package/pairfuse_*.deb unpacked
try_prefix "$scratch/unpacked/usr"

echo "== Without MPI"
cmake -S "$checkout" --preset no-mpi --log-level=WARNING
cmake --build "$checkout/build-no-mpi" >log || { cat log && false; }
ldd "$checkout/build-no-mpi/bin/pairfuse" >libraries
if grep -E 'lib(mpi|.*scotch|igraph)' libraries; then
  exit 1
fi
env -i "$checkout/build-no-mpi/bin/pairfuse" fit counts.csv --model multinomial --unit unit --threads 2 --out threads
cmp threads/units.csv result/units.csv

echo "== FetchContent"
cp -r "$checkout/tests/install" parent
origin=(-DPAIRFUSE_URL="file://$checkout" -DPAIRFUSE_COMMIT="$(git -C "$checkout" rev-parse HEAD)")
cmake -G Ninja --log-level=WARNING -S parent -B untyped "${origin[@]}"
# A parent that names no build type still gets an optimised solver.
grep -q 'FLAGS = .*-O3' untyped/build.ninja
# With the flags and relative paths of the checkout's own build, a compiler cache has all the object files.
fetched=$scratch/untyped/_deps/pairfuse-src
CCACHE_BASEDIR=$fetched build_project parent "$fetched/build" "${origin[@]}" -DCMAKE_BUILD_TYPE=Release \
  -DFETCHCONTENT_SOURCE_DIR_PAIRFUSE="$fetched"
expect_groups "$fetched/build/huber/huber"
echo "All of them work."
