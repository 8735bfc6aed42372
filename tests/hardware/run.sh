#!/bin/sh
# run.sh [RESULTS-FOLDER [SECONDS]] tests accelstat on this machine's first NVIDIA GPU, which should
# be idle. SECONDS is the length of a workload. It needs nvcc, and changes no setting of the GPU.
set -eu
here=$(dirname "$(readlink -f "$0")")
PATH=$PATH:/usr/local/cuda/bin
# A toolkit's CUPTI is seldom on the library path.
if nvcc=$(command -v nvcc); then
  toolkit=$(dirname "$(readlink -f "$nvcc")")/..
  for folder in "$toolkit/extras/CUPTI/lib64" "$toolkit/lib64" "$toolkit/lib"; do
    ls "$folder"/libcupti.so.* >/dev/null 2>&1 || continue
    export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$folder"
  done
fi
ACCELSTAT_BINARY_DIR=$here exec "$here/hardware_test" "${1:-accelstat-results}" "${2:-10}"
