# shellcheck shell=bash
# Sourced by the other scripts: which Debian packages are needed, and how to get them.

# shellcheck disable=SC2034
build_packages=(g++ cmake ninja-build pkg-config openmpi-bin libopenmpi-dev libhdf5-dev libeigen3-dev
  libhwy-dev libptscotch-dev libigraph-dev libcli11-dev libfmt-dev nlohmann-json3-dev
  libutf8proc-dev liblzf-dev zlib1g-dev)
# shellcheck disable=SC2034
test_packages=(libgtest-dev libbenchmark-dev python3-pytest python3-pytest-xdist python3-numpy python3-scipy
  python3-pandas python3-h5py python3-sklearn python3-statsmodels python3-matplotlib r-bioc-rhdf5)

# For the tests of the job scripts, which start a Slurm of their own.
# shellcheck disable=SC2034
cluster_packages=(slurmctld slurmd slurm-client munge iproute2)
# shellcheck disable=SC2034
packaging_packages=(dpkg-dev file)

# Installs those of the given packages that are missing or, without the right to, names them and fails.
require_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. The equivalents of these are needed: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    if ! { sudo -n true || { [[ -t 0 ]] && sudo -v; }; } 2>/dev/null; then
      echo "These packages are missing, and you lack the right to install them. Ask for:" >&2
      echo "  apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Open MPI refuses to run as root unless told twice, and in a container root is often all there is.
allow_mpi_as_root() {
  ((EUID != 0)) || export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
}
