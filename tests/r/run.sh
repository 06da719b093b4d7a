#!/usr/bin/env bash
# Makes the R package, checks and lints it, and compares it with the program, which must be built. PAIRFUSE names
# another program than build/bin/pairfuse.
#
# R builds the package twice, but ccache compiles the core once at most: it reuses the objects of a build that had
# CCACHE_BASEDIR set to the checkout or a folder above it.
set -euo pipefail
cd "$(dirname "$0")/../.."
source scripts/packages.sh

require_packages r-cran-broom r-cran-lintr ccache clang-tidy ninja-build
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export TMPDIR=$work PAIRFUSE=${PAIRFUSE:-$PWD/build/bin/pairfuse} LANG=C.UTF-8
export CCACHE_BASEDIR=$work CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_GENERATOR=Ninja

scripts/package_r.sh "$work"
# With no repositories, the check stays off the network.
mkdir -p "$work/repository/src/contrib"
touch "$work/repository/src/contrib/PACKAGES"
echo "options(repos = c(CRAN = 'file://$work/repository'))" >"$work/profile.R"
R_PROFILE_USER=$work/profile.R R CMD check --no-manual --output="$work" "$work"/pairfuse_*.tar.gz
if grep -E '^Status:.*(ERROR|WARNING)' "$work/pairfuse.Rcheck/00check.log"; then exit 1; fi

# The check has installed the package in its own folder.
export R_LIBS=$work/pairfuse.Rcheck
libraries=$(ldd "$R_LIBS/pairfuse/libs/pairfuse.so")
if grep -E 'libmpi|igraph|scotch' <<<"$libraries"; then exit 1; fi
Rscript -e 'testthat::test_dir("tests/r", reporter = "summary", stop_on_warning = TRUE)'
Rscript -e 'options(lintr.linter_file = normalizePath("src/r/.lintr"))
  library(testthat)
  source("src/r/package/tests/testthat/helper-data.R")
  lints <- c(lintr::lint_package("src/r/package"), lintr::lint_dir("tests/r"))
  for (lint in lints) print(lint)
  quit(status = length(lints) > 0)'
cmake -S . -B "$work/lint" --log-level=WARNING -DPAIRFUSE_R=ON >/dev/null
clang-tidy -p "$work/lint" --quiet --extra-arg=-Wno-unknown-warning-option src/r/*.cpp
