#!/usr/bin/env bash
# Installs what is missing and builds build/bin/pairfuse. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

require_packages "${build_packages[@]}"
cmake -S . -B build -G Ninja --log-level=WARNING "$@"
cmake --build build
