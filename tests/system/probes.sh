#!/usr/bin/env bash
# The probes against NVIDIA's own headers and libraries, and an older glibc. It expects no GPU.
# shellcheck source=tests/system/checks.sh
source tests/system/checks.sh
include=build/tools/cuda/targets/x86_64-linux/include
old=$PWD/build/tools/cuda/x86_64-conda-linux-gnu/sysroot/lib64

g++ -std=c++20 -fsyntax-only -I. -isystem "$include" tests/system/nvidia_headers.cpp
pass "our declarations are those of NVML, CUPTI, NVTX and the driver API in $(
  sed -n 's/^#define CUDA_VERSION /CUDA /p' "$include/cuda.h")"
for release in 12.9 13.1; do
  header=build/tools/nvml-$release/targets/x86_64-linux/include/nvml.h
  [[ -f $header ]] || fail "$header is missing"
  g++ -std=c++20 -fsyntax-only -I. -isystem "${header%/*}" -isystem "$include" tests/system/nvidia_headers.cpp
done
pass "and also those of NVML in CUDA 12.9 and 13.1"

for probe in build/libaccelstat-{rocm,cuda}.so; do
  # This is ldd -r: it binds every symbol.
  loaded=$(LD_TRACE_LOADED_OBJECTS=1 LD_BIND_NOW=1 LD_WARN=1 "$old/ld-2.28.so" --library-path "$old" "$probe" 2>&1)
  [[ $loaded == *"$old/libc.so.6"* && $loaded != *undefined* && $loaded != *"not found"* ]] || fail "$loaded"
done
pass "glibc 2.28 has every symbol that the probes need"

make_work_folder
cupti_12=$PWD/build/tools/nvidia/usr/lib/x86_64-linux-gnu
cupti_13=$PWD/build/tools/cuda/lib
driver=$cupti_12/nvidia/current
gcc tests/system/cuda_program.c -o "$work/program"

LD_LIBRARY_PATH=$driver build/accelstat --web.listen-address=127.0.0.1:0 --runtime.directory="$work/run" \
  --no-collector.{dpa,fdinfo,jobs,kfd,npu,ranges,sqtt} 2>"$work/daemon.log" &
started+=($!)
eventually says "nvmlInit failed with Driver Not Loaded (9); load NVIDIA's driver" cat "$work/daemon.log"
pass "the daemon binds the real NVML, and gives its answer with a remedy"

# with_probe LIBRARY-PATH [LIBRARY]. The driver loads the probe before it finds that there is no GPU.
with_probe() {
  LD_LIBRARY_PATH=$driver:$1 CUDA_INJECTION64_PATH=$PWD/build/libaccelstat-cuda.so \
    ACCELSTAT_PROBE_SOCKET=$work/run/probes/probe.sock "$work/program" "${@:2}" 2>&1
}

same "$(with_probe "$cupti_13")" "cuInit 100"
eventually says "its driver is for CUDA 12.4" cat "$work/daemon.log"
same "$(with_probe "$cupti_13:$cupti_12" | xargs)" "cuInit 100 /memfd:accelstat-cupti (deleted)"
eventually says "refused it with status 15 (CUPTI_ERROR_NOT_INITIALIZED)" cat "$work/daemon.log"
pass "under the real driver of CUDA 12.4, the probe takes the real CUPTI 12 and never 13"

# A framework that brings a later CUPTI 12, and needs a call that 12.4 lacks.
call=cuptiActivityEnableDriverApi
gcc -shared -fPIC -x c - -Wl,-soname,libcupti.so.12 -o "$work/libcupti.so.12" <<<"void $call(void) {}"
gcc -shared -fPIC -x c - -x none "$work/libcupti.so.12" -Wl,--disable-new-dtags,-rpath,"$work" \
  -o "$work/framework.so" <<<"void $call(void); void profile(void) { $call(); }"
says /libcupti.so.12 with_probe "$cupti_12" "$work/framework.so"
pass "a program can load its own CUPTI after the probe has taken the installed one"
