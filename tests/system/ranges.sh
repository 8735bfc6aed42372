#!/usr/bin/env bash
# The example, built outside the tree against the installed library, in three back ends at once.
# shellcheck source=tests/system/checks.sh
source tests/system/checks.sh
if [[ ${1:-} != --in-namespace ]]; then exec unshare --mount --propagation unchanged "$0" --in-namespace; fi
mount --make-rprivate / 2>/dev/null || true # it fails in a chroot
make_work_folder
prefix=$work/prefix
tool=$PWD/build/stand_ins/gpu/libnvtx-tool.so

cmake --install build --prefix "$prefix" >"$work/install.log"
cp -r examples/ranges "$work/example"
{
  cmake -S "$work/example" -B "$work/example/build" -DCMAKE_PREFIX_PATH="$prefix"
  cmake --build "$work/example/build"
} >"$work/build.log"
read -ra flags < <(PKG_CONFIG_PATH=$prefix/share/pkgconfig pkg-config --cflags --libs accelstat)
strict=(-Wall -Wextra -Wshadow -Wpedantic -Werror -D_DEFAULT_SOURCE)
gcc -std=c99 "${strict[@]}" "$work/example/camera.c" "${flags[@]}" -o "$work/as-c"
g++ -std=c++11 "${strict[@]}" -x c++ "$work/example/camera.c" "${flags[@]}" -o "$work/as-c++"
for program in as-c as-c++; do
  LD_LIBRARY_PATH=$prefix/lib ACCELSTAT_RANGES_BACKENDS=none "$work/$program"
done
pass "find_package and pkg-config find the library, for C99 and C++11"

# NVIDIA's own header shows that the tool of these tests is one that NVTX takes.
gcc -isystem build/tools/cuda/targets/x86_64-linux/include -x c - -o "$work/nvidia" <<'END'
#include <nvtx3/nvToolsExt.h>
int main(void) { nvtxMarkA("m"); nvtxRangePushA("p"); nvtxRangePop(); nvtxRangeEnd(nvtxRangeStartA("s")); }
END
same "$(NVTX_INJECTION64_PATH=$tool "$work/nvidia" | xargs)" \
  "nvtx mark m nvtx push p nvtx pop nvtx start s as 1 nvtx end 1"
pass "the stand-in tool hears NVIDIA's own NVTX"

mkdir "$work/tracefs"
mount -t tracefs nodev "$work/tracefs"
instance=$work/tracefs/instances/accelstat-test-$$
# shellcheck disable=SC2154 # the trap sets it
trap 'status=$?; rmdir "$instance"; umount "$work/tracefs"; (exit $status); clean_up' EXIT
mkdir "$instance"

"$prefix/bin/accelstat" --demo --web.listen-address=127.0.0.1:0 --runtime.directory="$work/run" \
  --poll.interval=50ms 2>"$work/daemon.log" &
started+=($!)
eventually says metrics=http:// cat "$work/daemon.log"
url=$(grep -o 'http://127.0.0.1:[0-9]*/metrics' "$work/daemon.log")
ACCELSTAT_PROBE_SOCKET=$work/run/probes/probe.sock ACCELSTAT_RANGES_FTRACE=$instance/trace_marker \
  NVTX_INJECTION64_PATH=$tool ACCELSTAT_RANGES_LEVEL=70 "$work/example/build/camera" >"$work/nvtx.txt"

# From a page of metrics on standard input.
counts() {
  sed -n 's/^accelstat_ranges_completed_total{device="host".*channel="\(.*\)",tag="\(.*\)"}/\1 \2/p' | sort | xargs
}
expected="camera decode 50 camera row 200 comm send 50 startup open camera 1"
has_counts() { same "$(curl -sf --noproxy '*' "$url" | counts)" "$expected"; }
eventually has_counts
pass "/metrics has the example's exact counts"

cat "$instance/trace" >"$work/trace.txt"
same "$(grep -c 'tracing_mark_write: B|[0-9]*|\[camera\] row$' "$work/trace.txt")" 200
same "$("$prefix/bin/accelstat" replay "$work/trace.txt" --format=prometheus | counts)" "$expected"
pass "so has a real tracefs instance"

same "$(sed 's/ \(as \)\?[0-9]*$//' "$work/nvtx.txt" | sort | uniq -c | xargs)" \
  "50 nvtx end 1 nvtx mark [shutdown] done 251 nvtx pop 50 nvtx push [camera] decode \
200 nvtx push [camera] row 1 nvtx push [startup] open camera 50 nvtx start [comm] send"
pass "so has an NVTX tool"
