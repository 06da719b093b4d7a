#!/usr/bin/env bash
# A fit that outlasts the time limit, or pre-emption: it saves its work, queues itself again, and goes on.
#     sbatch --nodes 2 --ntasks-per-node 32 --time 4:00:00 scripts/slurm/requeue.sbatch data.h5 --out results
# PAIRFUSE names the program, if it is not on the PATH. The signal must come early enough for a round of sweeps and
# a checkpoint. Slurm runs a copy of this file, so it stands alone.
#SBATCH --job-name=pairfuse
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# With KillOnBadExit, the first rank to end would get the others killed, and their status would be the job's.
launcher=(srun --kill-on-bad-exit=0 --wait=60)
if [[ -z ${SLURM_MPI_TYPE:-} ]]; then
  if [[ $(srun --mpi=list 2>&1) == *pmix* ]]; then launcher+=(--mpi=pmix); else launcher=(mpirun); fi
fi

"${launcher[@]}" "${PAIRFUSE:-pairfuse}" fit "$@" --resume &
step=$!

# Slurm sends SIGTERM when it ends the job itself. The shell waits for the checkpoint, and leaves the rest to Slurm,
# which queues a pre-empted job again where PreemptMode is REQUEUE, and a cancelled one not.
is_ended=false
trap 'must_wait=true; is_ended=true' TERM
trap 'must_wait=true; kill -USR1 "$step" || true' USR1
must_wait=true
while $must_wait; do
  must_wait=false
  status=0
  wait "$step" || status=$?
done

# The graph and the selection start afresh in each run, so one that outlasts the limit would be queued for ever.
if ((status == 75 && ${SLURM_RESTART_COUNT:-0} < ${PAIRFUSE_REQUEUES:-20})) && ! $is_ended; then
  # The job id of an array's last task stands for the whole array.
  scontrol requeue "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}"
fi
exit "$status"
