#!/usr/bin/env bash
# Installs what is missing, builds, and runs all tests. PAIRFUSE_PYTHON names a Python to use in place of
# Debian's.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

require_packages "${build_packages[@]}" "${test_packages[@]}"
scripts/build.sh -DPAIRFUSE_TESTS=ON
allow_mpi_as_root
ctest --test-dir build --output-on-failure
"${PAIRFUSE_PYTHON:-/usr/bin/python3}" -m pytest -q -n 2 -rs tests/cli
