#!/usr/bin/env bash
# bundle.sh BUILD-FOLDER makes accelstat-hardware-test.tar.gz there. It carries every library but
# glibc's, so that it runs with no network on any x86-64 Linux whose glibc is as new as this one's.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
build=$1
name=accelstat-hardware-test
bundle=$build/$name

rm -rf "$bundle"
mkdir -p "$bundle/lib"
cp "$here"/{run.sh,workload.cu,pytorch.py} "$here/../../LICENSE" "$bundle"
install --strip "$build"/{accelstat,hardware_test,libaccelstat-cuda.so} "$bundle"
ldd "$bundle"/{accelstat,hardware_test} | awk '$2 == "=>" && $1 !~ /^lib(c|m)\.so/ { print $3 }' |
  sort -u | xargs cp --target-directory "$bundle/lib"
# An RPATH comes before the user's LD_LIBRARY_PATH, and does not reach the workloads.
# shellcheck disable=SC2016 # the loader expands it
patchelf --force-rpath --set-rpath '$ORIGIN/lib' "$bundle"/{accelstat,hardware_test}
# shellcheck disable=SC2016
patchelf --force-rpath --set-rpath '$ORIGIN' "$bundle"/lib/*
tar -czf "$bundle.tar.gz" -C "$build" --owner=0 --group=0 "$name"
rm -r "$bundle"
