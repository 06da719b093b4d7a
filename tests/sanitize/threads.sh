#!/usr/bin/env bash
# Runs the library's tests on three threads, and the program on threads, under ThreadSanitizer. PAIRFUSE_PYTHON is
# as for scripts/test.sh.
set -euo pipefail
cd "$(dirname "$0")/../.."
source scripts/packages.sh

require_packages "${build_packages[@]}" "${test_packages[@]}"
cmake --preset sanitize-threads --log-level=WARNING
cmake --build --preset sanitize-threads --target pairfuse_cli pairfuse_tests

export TSAN_OPTIONS=halt_on_error=1:suppressions=$PWD/tests/sanitize/races.txt
build-sanitize-threads/bin/pairfuse_tests --threads 3 --gtest_brief=1
PAIRFUSE=build-sanitize-threads/bin/pairfuse "${PAIRFUSE_PYTHON:-/usr/bin/python3}" -m pytest -q \
  tests/cli/test_threads.py -k "whole_runs or said_once"
