#!/bin/sh
# run.sh [RESULTS-FOLDER [SECONDS]] tests accelstat on this machine's first NVIDIA GPU, which should
# be idle. SECONDS is the length of a workload. It needs nvcc, and changes no setting of the GPU.
set -eu
here=$(dirname "$(readlink -f "$0")")
ACCELSTAT_BINARY_DIR=$here PATH=$PATH:/usr/local/cuda/bin \
  exec "$here/hardware_test" "${1:-accelstat-results}" "${2:-10}"
