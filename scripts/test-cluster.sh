#!/usr/bin/env bash
# A private Slurm cluster on this machine's loopback, with Apptainer, for a Debian machine.
#
#   eval "$(scripts/test-cluster.sh)"       start it, or find it running; set SLURM_CONF and PATH
#   eval "$(scripts/test-cluster.sh stop)"  stop it and delete its data
#
# Its default partition, cpu, is one node with no GPU. In the partition gpu, each node has a
# stand-in driver of its own, which runs no kernel: see `gpu_nodes` below.
#
# Needs root; any user may then submit. TORCH_BISECT_CLUSTER_DIR moves its data.
set -euo pipefail
exec 3>&1 1>&2 # Standard output is for eval alone.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
dir=${TORCH_BISECT_CLUSTER_DIR:-/var/tmp/torch-bisect-cluster}
tools=$dir/apptainer/bin
export SLURM_CONF=$dir/slurm.conf
PATH=$PATH:/usr/sbin:/sbin

# Name, type, cards, model, compute capability, driver, and the driver's CUDA.
gpu_nodes=(
  "gpu1|a40|2|NVIDIA A40|86|525.147.05|12000"
  "gpu2|a40|2|NVIDIA A40|86|535.161.07|12020"
  "gpu3|a40|2|NVIDIA A40|86|550.54.15|12040"
  "gpu4|a100|1|NVIDIA A100-SXM4-40GB|80|535.161.07|12020"
)

die() {
  echo "test-cluster: $*"
  exit 1
}
# eval would otherwise turn a failure of this script into a success.
trap '[ $? -eq 0 ] || echo false >&3' EXIT

# A pid file can outlive its daemon, so the process must also have our folder on its command line.
ours() { [ -f "$1" ] && grep -qaF -- "$dir/" "/proc/$(cat "$1")/cmdline" 2>/dev/null; }

wait_until() {
  for _ in $(seq 240); do
    if "$@"; then return 0; fi
    sleep 0.25
  done
  return 1
}

install_tools() {
  if ! command -v slurmd >/dev/null || ! command -v slurmctld >/dev/null || ! command -v cc >/dev/null; then
    apt-get update -qq || echo "test-cluster: some package lists were not updated"
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends \
      gcc libc6-dev munge slurm-client slurmctld slurmd
  fi
  if ! command -v apptainer >/dev/null && [ ! -x "$tools/apptainer" ]; then
    command -v micromamba >/dev/null || die "install apptainer, or micromamba to fetch it with"
    MAMBA_ROOT_PREFIX=$dir/mamba micromamba create --quiet --yes --prefix "$dir/apptainer" \
      --override-channels --channel conda-forge apptainer
    rm -rf "$dir/mamba"
  fi
  if [ -x "$tools/apptainer" ]; then # Only this one program goes on PATH.
    mkdir -p "$dir/bin"
    printf '#!/bin/sh\nPATH=$PATH:%q exec %q "$@"\n' "$tools" "$tools/apptainer" >"$dir/bin/apptainer"
    chmod +x "$dir/bin/apptainer"
  fi
}

# As NVIDIA installs them, and known to an ld.so.cache that is this node's alone.
build_driver() {
  local folder=$dir/nodes/$1/driver library
  mkdir -p "$folder" "$dir/nodes/$1/card"
  chmod 777 "$dir/nodes/$1/card"
  for library in libcuda libnvidia-ml; do
    cc -shared -fPIC -DINIT_STATUS=0 -DGPUS="$2" -DGPU_NAMES="\"$3\"" -DCAPABILITY="$4" \
      -DDRIVER_VERSION="\"$5\"" -DCUDA_VERSION="$6" -DSTATE="\"$dir/nodes/$1/card\"" \
      -Wl,-soname,$library.so.1 -o "$folder/$library.so.$5" "$root/tests/stand_in/$library.c"
  done
  ldconfig -C "$dir/nodes/$1/ld.so.cache" "$folder"
}

configure() {
  local port=$((20000 + RANDOM % 10000)) row name type cards model capability driver cuda card
  mkdir -p "$dir/state"
  cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=$port
SrunPortRange=$((port + 10))-$((port + 200))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$dir/munge/socket
StateSaveLocation=$dir/state
SlurmctldPidFile=$dir/slurmctld.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdSpoolDir=$dir/nodes/%n/spool
SlurmdPidFile=$dir/nodes/%n/slurmd.pid
SlurmdLogFile=$dir/nodes/%n/slurmd.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
GresTypes=gpu
ReturnToService=2
KillWait=5
END
  echo "NodeName=cpu1 NodeAddr=127.0.0.1 NodeHostname=$(hostname -s) Port=$((++port)) CPUs=16" >>"$SLURM_CONF"
  : >"$dir/gres.conf"
  for row in "${gpu_nodes[@]}"; do
    IFS='|' read -r name type cards model capability driver cuda <<<"$row"
    build_driver "$name" "$cards" "$model" "$capability" "$driver" "$cuda"
    echo "NodeName=$name NodeAddr=127.0.0.1 NodeHostname=$(hostname -s) Port=$((++port)) CPUs=8" \
      "Gres=gpu:$type:$cards Features=$type,r${driver%%.*}" >>"$SLURM_CONF"
    for card in $(seq 0 $((cards - 1))); do
      rm -f "$dir/nodes/$name/nvidia$card"
      mknod "$dir/nodes/$name/nvidia$card" c 1 3 # As /dev/null. Slurm wants a device for each.
      echo "NodeName=$name Name=gpu Type=$type File=$dir/nodes/$name/nvidia$card" >>"$dir/gres.conf"
    done
  done
  echo "PartitionName=cpu Nodes=cpu1 Default=YES MaxTime=120" >>"$SLURM_CONF"
  echo "PartitionName=gpu Nodes=gpu[1-${#gpu_nodes[@]}] MaxTime=120" >>"$SLURM_CONF"
}

all_idle() { [ "$(sinfo --noheader --format=%T 2>/dev/null | sort -u)" = idle ]; }

start_cluster() {
  local name cache
  mkdir -p "$dir/munge" "$dir/nodes/cpu1"
  (umask 077 && head -c 128 /dev/urandom >"$dir/munge/key")
  munged --force --socket "$dir/munge/socket" --key-file "$dir/munge/key" \
    --pid-file "$dir/munged.pid" --log-file "$dir/munge/log" --seed-file "$dir/munge/seed" 3>&-
  slurmctld -c -f "$SLURM_CONF" 3>&-
  for name in $(ls "$dir/nodes"); do
    mkdir -p "$dir/nodes/$name/spool"
    cache=$dir/nodes/$name/ld.so.cache
    [ -f "$cache" ] || cache=/etc/ld.so.cache
    unshare --mount --propagation slave sh -c 'mount --bind "$1" /etc/ld.so.cache && shift && exec "$@"' \
      sh "$cache" slurmd -c -f "$SLURM_CONF" -N "$name" 3>&-
  done
  wait_until all_idle || die "the nodes did not come up: $(tail -n 3 "$dir"/slurmctld.log "$dir"/nodes/*/*.log)"
}

no_jobs() { [ -z "$(squeue --noheader 2>/dev/null)" ]; }
gone() { ! ours "$1"; }

stop_daemons() {
  local file
  if ours "$dir/slurmctld.pid"; then
    squeue --noheader --format=%i | xargs --no-run-if-empty scancel
    wait_until no_jobs || echo "test-cluster: some jobs did not end"
  fi
  for file in "$dir"/nodes/*/slurmd.pid "$dir/slurmctld.pid" "$dir/munged.pid"; do
    if ours "$file"; then
      kill "$(cat "$file")"
      wait_until gone "$file" || die "the process in $file did not stop"
    fi
  done
}

[ "$(id -u)" -eq 0 ] || die "starting or stopping a cluster needs root"
case "${1:-start}" in
start)
  umask 022
  mkdir -p "$dir"
  chmod 755 "$dir"
  install_tools
  if ! ours "$dir/slurmctld.pid"; then
    stop_daemons
    configure
    start_cluster
  fi
  printf 'export SLURM_CONF=%q PATH="$PATH":%q\n' "$SLURM_CONF" "$dir/bin" >&3
  ;;
stop)
  stop_daemons
  rm -rf "$dir"/{apptainer,bin,munge,nodes,state,gres.conf,slurm.conf,slurmctld.log} "$dir"/*.pid
  rmdir "$dir" 2>/dev/null || true
  echo "unset SLURM_CONF" >&3
  ;;
*) die "unknown command '$1': use start or stop" ;;
esac
