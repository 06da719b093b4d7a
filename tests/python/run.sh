#!/usr/bin/env bash
# Builds the wheel, installs it as a new user would, and runs the tests and the type checks on that installation. Then
# builds the package against MPI, lints its C++, and fits on a communicator. Needs the program, from scripts/build.sh.
# With CMAKE_CXX_COMPILER_LAUNCHER=ccache in the environment, all three builds share their object files.
set -euo pipefail
cd "$(dirname "$0")/../.."
source scripts/packages.sh
require_packages python3-dev python3-venv libhdf5-dev clang-tidy
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work" "$root/build-wheel"' EXIT
export PYTHON=${PYTHON:-python3}
# pip would call the compiler g++ where CMake calls it c++, and ccache tells the two apart.
export CXX=${CXX:-c++}

scripts/package_python.sh "$work" -C build-dir=build-wheel
"$PYTHON" -m venv "$work/user"
bin=$work/user/bin
"$bin/pip" install --quiet --no-compile "$work"/pairfuse-*.whl
(cd "$work" && env -i PATH="$bin" python "$root/tests/python/new_user.py" --wheel)

"$bin/pip" install --quiet --no-compile pytest mypy pandas-stubs polars networkx libpysal matplotlib mpi4py \
  nanobind scikit-build-core
"$bin/pytest" -q tests/python
"$bin/mypy" src/python/pairfuse tests/python tests/bench/python_call.py
"$bin/stubtest" --mypy-config-file pyproject.toml --allowlist tests/python/stubtest_allowlist.txt pairfuse._core

rm -rf build-wheel
"$bin/pip" install --quiet --no-deps --force-reinstall --no-build-isolation -C build-dir=build-wheel \
  -C cmake.define.PAIRFUSE_MPI=ON .
printf '%s\n' src/python/*.cpp | xargs -n 1 -P 2 clang-tidy -p build-wheel --quiet --extra-arg=-Wno-unknown-warning-option
allow_mpi_as_root
for ranks in 1 2 3; do
  mpirun --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 -n "$ranks" \
    "$bin/python" -m mpi4py tests/python/on_ranks.py "$work/on-$ranks"
done
