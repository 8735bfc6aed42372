#!/usr/bin/env bash
# The bundle of ./dev hardware-test, against the stand-ins, so that it works when a GPU is at hand.
# shellcheck source=tests/system/checks.sh
source tests/system/checks.sh
make_work_folder
bundle=build/accelstat-hardware-test.tar.gz

(($(stat -c %s $bundle) < 40000000))
tar -xzf $bundle -C "$work"
cd "$work/accelstat-hardware-test"
same "$(ldd accelstat hardware_test | awk '$2 == "=>" && $3 !~ /accelstat-hardware-test/ { print $1 }' |
  sort -u | xargs)" "libc.so.6 libm.so.6"
pass "the bundle is under 40 MB, and needs only glibc"

export STAND_IN_LIBRARIES=$OLDPWD/build/stand_ins/gpu STAND_IN_NVML=$work/nvml
export LD_LIBRARY_PATH=$STAND_IN_LIBRARIES PATH=$OLDPWD/tests/stand_ins/toolkit:$PATH
export PYTHONPATH=$OLDPWD/tests/stand_ins/toolkit PYTHONDONTWRITEBYTECODE=1
mkdir "$STAND_IN_NVML" "$work/blind"
touch "$STAND_IN_NVML/gpm"
export STAND_IN_NAMES=$work/names
echo _Z4spiny >"$STAND_IN_NAMES"

# A test that cannot fail says nothing, so a second run has a driver that names no process.
echo 3 >"$work/blind/refuse-processes"
STAND_IN_NVML=$work/blind ./run.sh "$work/wrong" 2 >"$work/wrong.log" &
started+=($!)
./run.sh "$work/results" 4 | tee "$work/right.log"
says PASS cat "$work/results/report.txt"
says "PyTorch's profiler" cat "$work/results/report.txt"
grep -Eq 'of the GPU, by the driver( +[0-9.]+){3} ' "$work/results/report.txt" ||
  fail "nvidia-smi's column is empty"
says "by GPM, one multiprocessor of 13" cat "$work/results/report.txt"
says "kernels named spin" cat "$work/results/report.txt"
says "J by nvidia-smi" cat "$work/results/report.txt"
says "but their peaks stay" cat "$work/results/report.txt"
says " nvmlDeviceGetProcessUtilization " cat "$work/results/nvml.txt"
says " nvmlGpmQueryDeviceSupport " cat "$work/results/nvml.txt"
wait "${started[0]}" && fail "it passed with a driver that names no process"
started=()
says "FAIL: " cat "$work/wrong/report.txt"
pass "the hardware test passes on the stand-ins, and fails where processes are not named"
