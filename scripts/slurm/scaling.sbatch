#!/usr/bin/env bash
# Strong and weak scaling as a job array: task k runs on 2^k ranks. The words after the script's name go to
# `scripts/scaling.py run`. From the top of the checkout:
#     sbatch --ntasks 64 --array 0-6 scripts/slurm/scaling.sbatch --out scaling --units 4000000
#     scripts/scaling.py plot --out scaling     # once all tasks have ended
# PAIRFUSE names the program, if it is not on the PATH.
#SBATCH --job-name=pairfuse-scaling
#SBATCH --array=0-1
#SBATCH --exclusive
#SBATCH --time=01:00:00
set -euo pipefail

launcher=mpirun
if [[ -n ${SLURM_MPI_TYPE:-} || $(srun --mpi=list 2>&1) == *pmix* ]]; then launcher="srun --mpi=${SLURM_MPI_TYPE:-pmix}"; fi

exec scripts/scaling.py run --launcher "$launcher" --program "${PAIRFUSE:-pairfuse}" \
  --ranks $((1 << SLURM_ARRAY_TASK_ID)) "$@"
