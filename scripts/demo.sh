#!/usr/bin/env bash
# Builds pairfuse, simulates counts in four groups, and finds the groups on two ranks. Results go to demo/.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

scripts/build.sh
allow_mpi_as_root
mkdir -p demo
set -x
build/bin/pairfuse simulate counts --units 2000 --groups 4 --seed 1 --out demo/counts.csv --force --quiet
mpirun -n 2 --oversubscribe build/bin/pairfuse fit demo/counts.csv --model multinomial --unit unit --truth truth \
  --out demo/result --force
