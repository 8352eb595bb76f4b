#!/usr/bin/env bash
# Run a command beside a one-node Slurm on loopback:  tests/one_node_slurm.sh COMMAND...
# Needs root, and Debian's slurm-wlm and munge. The cluster has its own mount and process
# namespaces, so it leaves the machine's configuration alone and ends when the command does.
set -euo pipefail
if [ $$ -ne 1 ]; then
  exec unshare --mount --pid --fork --mount-proc --kill-child bash "$0" "$@"
fi

# The executor drops SLURM_CONF, so the file must be in its usual place.
mount -t tmpfs -o mode=755 none /etc/slurm
mount -t tmpfs -o mode=755 none /run
state=/run/slurm
mkdir /run/munge $state
mungekey --create --keyfile $state/munge.key
munged --key-file $state/munge.key --log-file $state/munge.log --seed-file $state/munge.seed

host=$(hostname -s)
cat > /etc/slurm/slurm.conf <<CONF
ClusterName=local
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldLogFile=$state/controller.log
SlurmdLogFile=$state/node.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=$host NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=$(free -m | awk '/^Mem/ {print $2}')
PartitionName=main Nodes=$host Default=YES State=UP
CONF
slurmctld
slurmd

for _ in $(seq 60); do
  if [ "$(sinfo --noheader --format %t)" = idle ]; then
    "$@"
    exit
  fi
  sleep 0.5
done
cat $state/*.log >&2
exit 1
