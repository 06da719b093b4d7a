#!/usr/bin/env bash
# Writes to DIR a wheel that carries the libraries it needs, so that it installs without a compiler.
# Usage: scripts/package_python.sh DIR [options of pip wheel]
# PYTHON names the interpreter. With 3.12 or later, the wheel also serves every later Python.
set -euo pipefail
out=$(realpath -m "${1:?usage: scripts/package_python.sh DIR [options of pip wheel]}")
shift
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"${PYTHON:-python3}" -m venv "$work/tools"
export PATH=$work/tools/bin:$PATH
pip install --quiet auditwheel patchelf
pip wheel --quiet --no-deps --wheel-dir "$work/plain" "$@" .
auditwheel repair --wheel-dir "$out" "$work"/plain/*.whl
