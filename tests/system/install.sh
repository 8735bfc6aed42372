#!/usr/bin/env bash
# From a clone to a running daemon, with plain CMake.
# shellcheck source=tests/system/checks.sh
source tests/system/checks.sh
make_work_folder
prefix=$work/prefix

git -c advice.detachedHead=false clone --quiet "file://$PWD" "$work/clone"
(
  exec >"$work/build.log" 2>&1
  cd "$work/clone"
  # With the flags of ./dev, ccache has every file already.
  export CCACHE_BASEDIR=$PWD
  cmake -S . -B build -G Ninja -DBUILD_TESTING=OFF -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
    -DCMAKE_UNITY_BUILD=ON -DACCELSTAT_WERROR=ON
  cmake --build build --parallel "$(nproc)"
  cmake --install build --prefix "$prefix"
  echo "poll: {interval: 50ms}" >"$prefix/etc/accelstat/accelstat.yaml"
  cmake --install build --prefix "$prefix"
)
rm -rf "$work/clone"

says 50ms cat "$prefix/etc/accelstat/accelstat.yaml"
says "ExecStart=$prefix/bin/accelstat --config.file=$prefix/etc/accelstat/accelstat.yaml" \
  cat "$prefix/lib/systemd/system/accelstat.service"
pass "the unit follows --prefix, and a second install keeps the settings"

cd /
"$prefix/bin/accelstat" --demo --config.file="$prefix/etc/accelstat/accelstat.yaml" \
  --web.listen-address=127.0.0.1:0 --runtime.directory="$work/run" 2>"$work/log" &
started+=($!)
eventually says metrics=http:// cat "$work/log"
url=$(grep -o 'http://127.0.0.1:[0-9]*/metrics' "$work/log")
for device in demo-amd-gpu demo-bluefield demo-intel-gpu; do
  eventually says "accelstat_thread_executions_total{device=\"$device\"" curl -sf --noproxy '*' "$url"
done
kill "${started[0]}"
wait "${started[0]}"
started=()
pass "with the checkout deleted, the installed binary runs --demo"
