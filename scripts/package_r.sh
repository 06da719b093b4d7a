#!/usr/bin/env bash
# Writes the R source package pairfuse_VERSION.tar.gz to DIR. R compiles the package once, to run its vignette.
set -euo pipefail
if (($# != 1)); then
  echo "Usage: scripts/package_r.sh DIR" >&2
  exit 2
fi
mkdir -p -- "$1"
out=$(cd -- "$1" && pwd)
cd "$(dirname "$0")/.."
source scripts/packages.sh

to_install=(g++ make cmake libeigen3-dev libfmt-dev libhwy-dev libhdf5-dev nlohmann-json3-dev libutf8proc-dev liblzf-dev
  zlib1g-dev r-cran-cpp11)
suggested=(r-cran-generics r-cran-knitr r-cran-markdown r-cran-matrix r-cran-survival r-cran-testthat)
require_packages r-base-core "${to_install[@]}" "${suggested[@]}"

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
package=$stage/pairfuse
cp -R src/r/package "$package"
mkdir "$package/src/core"
tar -c --exclude=src/cli --exclude=src/python --exclude=src/r/package --exclude='.*' CMakeLists.txt cmake include src |
  tar -x -C "$package/src/core"
version=$(sed -n 's/^project(pairfuse VERSION \([0-9.]*\) .*/\1/p' CMakeLists.txt)
sed "s/@VERSION@/$version/" src/r/package/DESCRIPTION >"$package/DESCRIPTION"
sed "s/@PACKAGES@/${to_install[*]}/" src/r/package/tools/build.sh >"$package/tools/build.sh"

cd "$out"
R CMD build --no-manual "$package"
