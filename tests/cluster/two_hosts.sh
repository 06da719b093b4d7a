#!/usr/bin/env bash
# Runs the given command on two ranks, each on a host of its own: two network namespaces, joined by a virtual cable.
# test_cluster.py starts this in namespaces of its own, which serve as the first host. Prints the bytes that crossed.
set -euo pipefail

# mpirun calls this script again in place of ssh, with the host and then a command for a shell.
if [[ $1 == 10.0.0.2 ]]; then
  exec ip netns exec second unshare --uts sh -c "hostname second; ${*:2}"
fi

mkdir -p /run/netns
mount -t tmpfs none /run/netns
ip netns add second
ip link add near type veth peer name far netns second
ip addr add 10.0.0.1/24 dev near
ip -n second addr add 10.0.0.2/24 dev far
for link in lo near; do ip link set "$link" up; done
for link in lo far; do ip -n second link set "$link" up; done

mpirun --host 10.0.0.1,10.0.0.2 -n 2 --bind-to none --mca plm_rsh_agent "$0" --mca btl tcp,self \
  --mca btl_tcp_if_include 10.0.0.0/24 --mca oob_tcp_if_include 10.0.0.0/24 "$@"
awk '$1 == "near:" { print $10 }' /proc/net/dev
