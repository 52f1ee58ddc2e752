#!/usr/bin/env bash
# A private Docker engine with the base image, for a Debian machine with no image registry.
#
#   eval "$(scripts/test-engine.sh)"        start it, or find it running, and set DOCKER_HOST
#   eval "$(scripts/test-engine.sh empty)"  the same, with no images
#   eval "$(scripts/test-engine.sh podman)" the first, and the base image in a store of Podman's
#   eval "$(scripts/test-engine.sh stop)"   stop it and delete its data
#
# Needs root. TORCH_BISECT_ENGINE_DIR moves its data; keep that path short, as it holds sockets.
set -euo pipefail
exec 3>&1 1>&2 # Standard output is for eval alone.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
dir=${TORCH_BISECT_ENGINE_DIR:-/var/tmp/torch-bisect-engine}
export DOCKER_HOST="unix://$dir/sock"
PATH=$PATH:/usr/sbin:/sbin
podman_settings=$dir/storage.conf
# The one that torch_bisect.backends.images looks for.
tag="torch-bisect-base:$(sha256sum <"$root/images/Dockerfile" | cut -c1-12)"

die() {
  echo "test-engine: $*"
  exit 1
}
# eval would otherwise turn a failure of this script into a success.
trap '[ $? -eq 0 ] || echo false >&3' EXIT

# A pid file can outlive its engine, so the process must also have our socket on its command line.
running() {
  [ -f "$dir/pid" ] && grep -qaF -- "$DOCKER_HOST" "/proc/$(cat "$dir/pid")/cmdline" 2>/dev/null
}

answers() { docker info >/dev/null 2>&1; }
stopped() { ! running; }

wait_until() {
  for _ in $(seq 240); do
    if "$1"; then return 0; fi
    sleep 0.25
  done
  return 1
}

install_tools() {
  if command -v dockerd >/dev/null && command -v mmdebstrap >/dev/null; then return; fi
  command -v apt-get >/dev/null || die "install dockerd and mmdebstrap first"
  local packages=(mmdebstrap)
  command -v dockerd >/dev/null || packages+=(docker.io)
  apt-get update -qq || echo "test-engine: some package lists were not updated"
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${packages[@]}"
}

start_engine() {
  mkdir -p "$dir"
  rm -rf "$dir/pid" "$dir/run/containerd"
  # These flags leave the machine's own networking alone.
  setsid dockerd --data-root "$dir/data" --exec-root "$dir/run" --pidfile "$dir/pid" \
    -H "$DOCKER_HOST" --bridge=none --iptables=false --ip-forward=false --ip-masq=false \
    </dev/null >"$dir/log" 2>&1 3>&- &
  wait_until answers || die "the engine did not start: $(tail -n 5 "$dir/log")"
}

# The image that images/Dockerfile starts from, made from this machine's own apt sources.
import_debian() {
  local image sources=()
  image=$(sed -n 's/^FROM //p' "$root/images/Dockerfile")
  if docker image inspect "$image" >/dev/null 2>&1; then return; fi
  for file in /etc/apt/sources.list.d/debian.sources /etc/apt/sources.list; do
    if grep -qs bookworm "$file"; then
      sources=("$file")
      break
    fi
  done
  mmdebstrap --quiet --variant=apt bookworm "$dir/debian.tar" "${sources[@]}"
  docker import "$dir/debian.tar" "$image"
  rm "$dir/debian.tar"
}

build_base() {
  docker image inspect "$tag" >/dev/null 2>&1 ||
    DOCKER_BUILDKIT=0 docker build --quiet --network host --tag "$tag" "$root/images"
}

# Podman has no daemon to start. Its settings keep its data here.
fill_podman() {
  if ! command -v podman >/dev/null; then
    apt-get update -qq || echo "test-engine: some package lists were not updated"
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends podman uidmap
  fi
  printf '[storage]\ndriver = "overlay"\ngraphroot = "%s"\nrunroot = "%s"\n' \
    "$dir/podman/data" "$dir/podman/run" >"$podman_settings"
  CONTAINERS_STORAGE_CONF=$podman_settings podman image exists "$tag" ||
    docker save "$tag" | CONTAINERS_STORAGE_CONF=$podman_settings podman load --quiet
}

stop_engine() {
  if running; then
    kill "$(cat "$dir/pid")"
    wait_until stopped || die "the engine did not stop"
  fi
  umount "$dir/run/netns/default" "$dir/data" "$dir/podman/data/overlay" 2>/dev/null || true
  rm -rf "$dir/podman" "$podman_settings"
  rm -rf "$dir/data" "$dir/run" "$dir/log" "$dir/pid" "$dir/sock" "$dir/debian.tar"
  rmdir "$dir" 2>/dev/null || true
}

[ "$(id -u)" -eq 0 ] || die "starting or stopping an engine needs root"
case "${1:-start}" in
start | empty | podman)
  install_tools
  running || start_engine
  if [ "${1:-}" != empty ]; then
    import_debian
    build_base
  fi
  if [ "${1:-}" = podman ]; then
    fill_podman
    printf 'export CONTAINERS_STORAGE_CONF=%q\n' "$podman_settings" >&3
  fi
  printf 'export DOCKER_HOST=%q\n' "$DOCKER_HOST" >&3
  ;;
stop)
  stop_engine
  echo "unset CONTAINERS_STORAGE_CONF DOCKER_HOST" >&3
  ;;
*) die "unknown command '$1': use start, empty, podman or stop" ;;
esac
