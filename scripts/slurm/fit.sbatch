#!/usr/bin/env bash
# One fit. The words after the script's name go to `pairfuse fit`. The tasks are laid out as sbatch is told:
#     sbatch --nodes 2 --ntasks-per-node 32 --time 4:00:00 scripts/slurm/fit.sbatch data.h5 --out results
# PAIRFUSE names the program, if it is not on the PATH. Two to three minutes before the time limit the run saves its
# work and ends with status 75; the same command with --resume goes on.
#SBATCH --job-name=pairfuse
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@120
set -euo pipefail

# With KillOnBadExit, the first rank to end would get the others killed, and their status would be the job's.
launcher=(srun --kill-on-bad-exit=0 --wait=60)
if [[ -z ${SLURM_MPI_TYPE:-} ]]; then
  if [[ $(srun --mpi=list 2>&1) == *pmix* ]]; then launcher+=(--mpi=pmix); else launcher=(mpirun); fi
fi

exec "${launcher[@]}" "${PAIRFUSE:-pairfuse}" fit "$@"
