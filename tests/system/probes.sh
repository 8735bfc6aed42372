#!/usr/bin/env bash
# The probes against what conda-forge has of NVIDIA's, and of an older Linux.
# shellcheck source=tests/system/checks.sh
source tests/system/checks.sh
include=build/tools/cuda/targets/x86_64-linux/include
old=$PWD/build/tools/cuda/x86_64-conda-linux-gnu/sysroot/lib64

g++ -std=c++20 -fsyntax-only -I. -isystem "$include" tests/system/nvidia_headers.cpp
pass "our declarations are those of NVML, CUPTI, NVTX and the driver API in $(
  sed -n 's/^#define CUDA_VERSION /CUDA /p' "$include/cuda.h")"

for probe in build/libaccelstat-{rocm,cuda}.so; do
  # This is ldd -r: it binds every symbol.
  loaded=$(LD_TRACE_LOADED_OBJECTS=1 LD_BIND_NOW=1 LD_WARN=1 "$old/ld-2.28.so" --library-path "$old" "$probe" 2>&1)
  [[ $loaded == *"$old/libc.so.6"* && $loaded != *undefined* && $loaded != *"not found"* ]] || fail "$loaded"
done
pass "glibc 2.28 has every symbol that the probes need"
