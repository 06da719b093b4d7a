#!/usr/bin/env bash
# One fit. The words after the script's name go to `pairfuse fit`, and sbatch's own options override those below:
#     sbatch --ntasks 64 scripts/slurm/fit.sbatch data.h5 --out results
# PAIRFUSE names the program, if it is not on the PATH. Two to three minutes before the time limit the run saves its
# work and ends with status 75; the same command with --resume goes on.
#SBATCH --job-name=pairfuse
#SBATCH --ntasks=2
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@120
set -euo pipefail

exec srun --mpi=pmix "${PAIRFUSE:-pairfuse}" fit "$@"
