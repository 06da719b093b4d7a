#!/usr/bin/env bash
# Runs scripts/slurm on a real one-node Slurm, in the empty folder given, and with the MPI plugin named after it:
# pmix or none. The daemons listen on every address, so test_cluster.py starts this in network and process namespaces
# of its own, which also ends them with it.
set -euo pipefail
folder=$1
cd "$(dirname "$0")/../.."

ip link set lo up
ip addr add 127.0.0.2/8 dev lo
host=$(hostname -s)
mkdir -p "$folder"/{munge,state,spool,plugins}
ln -s /usr/lib/*/slurm-wlm/*.so "$folder/plugins"
[[ $2 == pmix ]] || rm "$folder"/plugins/mpi_pmix*
export SLURM_CONF=$folder/slurm.conf OMPI_MCA_oob_tcp_if_include=lo
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$folder/munge/socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
PluginDir=$folder/plugins
KillOnBadExit=1
ProctrackType=proctrack/linuxproc
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=$host NodeAddr=127.0.0.1 CPUs=2
PartitionName=test Nodes=ALL Default=YES State=UP
CONF

await() { until "$@"; do sleep 0.1; done; }
is_requeued() { [[ $(scontrol --oneliner show job "$1") == *JobState=PENDING*Restarts=1* ]]; }
queue_is_empty() { jobs=$(squeue --noheader) && [[ -z $jobs ]]; }
submit() { sbatch --parsable --output "$folder/$1.log" "${@:2}"; }

mungekey --keyfile "$folder/munge/key"
munged --foreground --force --key-file "$folder/munge/key" --socket "$folder/munge/socket" \
  --pid-file "$folder/munge/pid" --seed-file "$folder/munge/seed" 2>"$folder/munged.log" &
await test -S "$folder/munge/socket"
slurmctld -D -c >"$folder/slurmctld.log" 2>&1 &
slurmd -D >"$folder/slurmd.log" 2>&1 &
await queue_is_empty

# Tasks that MPI cannot join are refused, and a lone run needs nothing of it in an interactive step.
srun --mpi=none --kill-on-bad-exit=0 --ntasks 2 "$PAIRFUSE" fit "$folder/data.h5" --out "$folder/lone" \
  2>"$folder/lone.log" || echo "status $?" >>"$folder/lone.log"
export FOLDER=$folder
cat >"$folder/interactive" <<'PROGRAM'
"$PAIRFUSE" fit "$FOLDER/data.h5" --out "$FOLDER/typed" --lambda 0.1
true
PROGRAM
script --quiet --return --command "srun --ntasks 2 --pty bash $folder/interactive" "$folder/typed.log" </dev/null

# The last task of an array has the array's own id, and must requeue only itself. Its ranks end one after another.
cat >"$folder/last-stops" <<'PROGRAM'
#!/bin/sh
sleep "$SLURM_PROCID"
exit $((75 * SLURM_ARRAY_TASK_ID))
PROGRAM
chmod +x "$folder/last-stops"
array=$(PAIRFUSE=$folder/last-stops submit array --ntasks 2 --array 0-1%1 scripts/slurm/requeue.sbatch)
await is_requeued "${array}_1"
scontrol show job "${array}_0" >"$folder/first-task.txt"
scancel "$array"

# The job makes HOLD_MARK after a checkpoint, and waits for the signal.
job=$(submit requeued --ntasks 2 scripts/slurm/requeue.sbatch "$folder/data.h5" --out "$folder/requeued" \
  --checkpoint-every 0)
await test -e "$HOLD_MARK"
scancel --batch --signal USR1 "$job"
await is_requeued "$job"
# Slurm holds a requeued job until its old credential has expired, which takes two minutes. An earlier start
# must not fall in the second of the requeue, or slurmd takes the new credential for the revoked one.
scontrol update JobId="$job" StartTime=now+2

submit single --nodes 1 --ntasks-per-node 2 scripts/slurm/fit.sbatch "$folder/data.h5" --out "$folder/single"
submit bare --ntasks 2 --wrap "$(printf '%q ' "$PAIRFUSE" fit "$folder/data.h5" --out "$folder/bare" --lambda 0.1)"
submit one --ntasks-per-node 1 scripts/slurm/fit.sbatch "$folder/data.h5" --out "$folder/one" --lambda 0.1
submit scaling-%a --ntasks 2 scripts/slurm/scaling.sbatch --out "$folder/scaling" --units 900 --units-per-rank 400
await queue_is_empty
