#!/usr/bin/env bash
# A fit that outlasts the time limit, or pre-emption: it saves its work, queues itself again, and goes on.
#     sbatch --ntasks 64 scripts/slurm/requeue.sbatch data.h5 --out results
# PAIRFUSE names the program, if it is not on the PATH. The signal must come early enough for a round of sweeps and
# a checkpoint.
#SBATCH --job-name=pairfuse
#SBATCH --ntasks=2
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# Slurm sends SIGTERM when it ends the job itself. The shell waits for the checkpoint, and leaves the rest to Slurm,
# which queues a pre-empted job again where PreemptMode is REQUEUE, and a cancelled one not.
is_ended=false
trap 'is_ended=true' TERM

status=0
srun --mpi=pmix "${PAIRFUSE:-pairfuse}" fit "$@" --resume || status=$?
if ((status == 75)) && ! $is_ended; then
  # The job id of an array's last task stands for the whole array.
  scontrol requeue "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}"
fi
exit "$status"
