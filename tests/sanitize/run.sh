#!/usr/bin/env bash
# Runs the tests under the sanitizers. Arguments go to pytest; PAIRFUSE_PYTHON is as for scripts/test.sh.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/sanitize/environment.sh

tests/sanitize/build.sh pairfuse_cli pairfuse_tests
# HDF5 itself leaks what it had read of a block whose checksum fails, so that test is not checked for leaks.
damaged=Hdf5.AFlippedBitIsAnErrorOrChangesNothing
ASAN_OPTIONS+=:detect_leaks=0 build-sanitize/bin/pairfuse_tests --gtest_filter=$damaged
GTEST_FILTER=-$damaged ctest --test-dir build-sanitize --output-on-failure -R '_on_[13]$'
PAIRFUSE=build-sanitize/bin/pairfuse PAIRFUSE_SANITIZED=1 "${PAIRFUSE_PYTHON:-/usr/bin/python3}" -m pytest -q -rs tests/cli "$@"
