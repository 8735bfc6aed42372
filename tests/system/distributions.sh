#!/usr/bin/env bash
# The .deb on three releases of Debian, and the tarballs on glibc 2.28.
if [[ ${1:-} != --inside ]]; then exec unshare --mount "$0" --inside; fi
# shellcheck source=tests/system/checks.sh
source tests/system/checks.sh
make_work_folder
data=$(realpath "${ACCELSTAT_REFERENCE_DATA:-../shared/data}")
trace=$data/tracing/amdgpu-4.11/trace.dat
packages=$PWD/build/packages
declare -A processors=([amd64]=x86_64 [arm64]=aarch64)

# counts_captures COMMAND... The tests hold build/accelstat to the figures of AMD's own decoder.
counts_captures() {
  local capture
  for capture in "$data"/sqtt/*/; do
    same "$("$@" replay --format=json "$capture" 2>&1)" "$(build/accelstat replay --format=json "$capture" 2>&1)"
  done
  says accelstat_device_instructions_total "$@" replay --format=prometheus "$capture"
}

# serve COMMAND... starts a daemon, and sets $url.
serve() {
  "$@" --web.listen-address=127.0.0.1:0 --no-collector.{cuda,fdinfo,jobs,kfd,npu,ranges,sqtt} \
    2>"$work/daemon.log" &
  started=($!)
  eventually says metrics=http:// cat "$work/daemon.log"
  url=$(grep -o 'http://127.0.0.1:[0-9]*/metrics' "$work/daemon.log")
}

serves() { curl -sf --noproxy '*' "$url" | grep -E "^$1"; }

stop_serving() {
  kill "${started[0]}"
  wait "${started[0]}"
  started=()
}

# enter_debian RELEASE [PACKAGE] makes $root a copy of that system, in which $data and the packages
# have their paths.
enter_debian() {
  local archive=build/tools/$1-${2:-bare}.tar folder
  if [[ ! -e $archive ]]; then
    mmdebstrap --quiet --variant=essential --format=tar ${2:+"--include=$2"} "$1" "$archive.new"
    mv "$archive.new" "$archive"
  fi
  root=$work/$1
  mkdir "$root"
  tar -xf "$archive" -C "$root"
  for folder in /proc "$data" "$packages"; do
    mkdir -p "$root$folder"
    mount --bind -o ro "$folder" "$root$folder"
  done
}

leave_debian() { umount "$root"{/proc,"$data","$packages"}; }

# The folders that are bound into a root must not be removed with it.
# shellcheck disable=SC2154 # the trap sets it
trap 'status=$?; leave_debian 2>/dev/null || true; (exit $status); clean_up' EXIT

for release in bullseye bookworm trixie; do
  if [[ $release == bullseye ]]; then enter_debian $release; else enter_debian $release libtracecmd1; fi
  chroot "$root" dpkg --install "$packages/accelstat_$(version)_amd64.deb" >"$work/dpkg.log" 2>&1
  counts_captures chroot "$root" accelstat
  if [[ $release == bullseye ]]; then
    refuses "install libtracecmd" chroot "$root" accelstat replay "$trace"
  else
    same "$(chroot "$root" accelstat replay "$trace" 2>&1)" "$(build/accelstat replay "$trace" 2>&1)"
  fi
  serve chroot "$root" accelstat --demo
  eventually serves 'accelstat_thread_cycles_total.device="demo-bluefield"'
  stop_serving
  pass "on Debian $(cat "$root/etc/debian_version"), the .deb installs, serves and counts real captures"
  leave_debian
done

export SIMULATED_DPA_MACHINE=$work/dpa-machine
for architecture in amd64 arm64; do
  tar -xzf "$packages/accelstat-$(version)-linux-$architecture.tar.gz" -C "$work"
  prefix=$work/accelstat-$(version)-linux-$architecture
  build=$PWD/build/portable/$architecture
  sysroot=$PWD/build/tools/portable/${processors[$architecture]}-conda-linux-gnu/sysroot
  libraries=$sysroot/lib64:$sysroot/usr/lib64:$build/stand_ins/doca
  old=("$sysroot/lib64/ld-2.28.so" --inhibit-cache --library-path "$libraries")
  [[ $architecture == amd64 ]] || old=(qemu-aarch64 "${old[@]}")

  for library in "$prefix"/lib/{accelstat/*.so,*.so.1}; do
    elf=$(readelf --dynamic --version-info "$library")
    same "$(sed -nE '/\[(ld-linux|lib(c|dl|gcc_s|m|pthread)\.)/d; /NEEDED|PATH/p' <<<"$elf")" ""
    same "$(sed -nE '/GLIBC_2\.(29|[3-9][0-9])|GCC_([89]|[1-9][0-9])/p' <<<"$elf")" ""
  done
  for file in "$prefix"/{bin/accelstat,lib/*.so.1}; do
    elf=$(readelf --wide --dyn-syms "$file")
    same "$(sed -nE '/ UND /d; / (SSL_|tep_|crypt|__cxa_throw)/p' <<<"$elf")" ""
  done
  counts_captures "${old[@]}" "$prefix/bin/accelstat"

  rm -f "$SIMULATED_DPA_MACHINE"
  workload=("${old[@]::${#old[@]}-1}" "$libraries:$prefix/lib/accelstat/daemon" "$build/dpa_workload")
  "${workload[@]}" start
  serve "${old[@]}" "$prefix/bin/accelstat" --runtime.directory="$work/run"
  eventually serves 'accelstat_collector_up.*"dpa". 1'
  "${workload[@]}" run
  eventually serves 'accelstat_thread_cycles_total.* 180000$'
  stop_serving
  pass "on glibc 2.28 for $architecture, the tarball counts real captures and a DPA, and exports no library"
done
