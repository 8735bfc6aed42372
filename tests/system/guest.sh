#!/usr/bin/env bash
# Boots Debian's kernel and systemd under QEMU, with no network, and runs guest/main.sh there.
# shellcheck source=tests/system/checks.sh
source tests/system/checks.sh
make_work_folder
guest=build/tools/guest
files=$work/test
deb=build/packages/accelstat_$(version)_amd64.deb
kernel=$(dpkg-query -W -f '${Depends}' linux-headers-amd64 | grep -oP 'linux-headers-\K\S+')

make_root_disk() {
  local packages
  packages="linux-image-$kernel apparmor crun curl dbus podman rpm systemd-sysv udev zstd"
  packages+=" $(dpkg-deb --field "$deb" Depends | sed 's/([^)]*)//g; s/,//g')"
  [[ $(cat "$guest/packages" 2>/dev/null) != "$packages" ]] || return 0
  rm -rf "$guest"
  mkdir -p "$guest"
  # shellcheck disable=SC2016 # mmdebstrap gives each hook its $1
  mmdebstrap --quiet --variant=apt --include="$packages" \
    --dpkgopt='path-exclude=/usr/share/locale/*' \
    --setup-hook='mkdir -p "$1/etc/initramfs-tools/conf.d"' \
    --setup-hook='printf "MODULES=list\nCOMPRESSLEVEL=1\n" >"$1/etc/initramfs-tools/conf.d/small"' \
    --setup-hook='printf "virtio_pci\nvirtio_blk\next4\n" >"$1/etc/initramfs-tools/modules"' \
    bookworm "$work/root"
  cp "$work/root/boot/vmlinuz-$kernel" "$guest/kernel"
  cp "$work/root/boot/initrd.img-$kernel" "$guest/initrd"
  mkdir "$work/root/test"
  mke2fs -q -t ext4 -d "$work/root" "$guest/root.img" 3G >/dev/null
  echo "$packages" >"$guest/packages"
}

make_test_disk() {
  mkdir -p "$files"/{configmap,doca,old}
  cp -r tests/system/checks.sh tests/system/guest/* build/dpa_workload "$files"
  cp -a build/stand_ins/doca/*.so.2 "$files/doca"
  cp -a build/stand_ins/gpu "$files"
  make -s -C "/usr/src/linux-headers-$kernel" M="$files/drivers" W=1 >"$work/log" 2>&1 ||
    fail "$(cat "$work/log")"

  cp "$deb" "$files/new.deb"
  cp "${deb%.deb}.oci.tar" "$files/image.tar"
  cp "build/packages/accelstat-$(version)-1.x86_64.rpm" "$files/new.rpm"
  PACKAGE_VERSION=0.0.1 packaging/build.sh build "$files/old" deb rpm >/dev/null

  render | yq -r 'select(.kind == "ConfigMap").data[]' >"$files/configmap/accelstat.yaml"
  podman_flags >"$files/default.flags"
  podman_flags --set doca.enabled=true >"$files/doca.flags"
  podman_flags --set doca.enabled=true,privileged=true >"$files/privileged.flags"
  mke2fs -q -t ext4 -d "$files" "$work/test.img" 300M >/dev/null
}

podman_flags() { render "$@" | yq . | jq -r -f tests/system/podman_flags.jq; }

make_root_disk
make_test_disk
run='"/bin/sh -c '\''mount /dev/vdb /test && /test/main.sh >/dev/ttyS1 2>&1'\''"'
# QEMU's status says nothing of the checks. With two emulated CPUs, the guest has been seen to hang.
timeout 1000 qemu-system-x86_64 -accel tcg -m 2048 -smp 1 -nodefaults -nic none -display none \
  -no-reboot -serial "file:$work/console" -serial stdio -kernel "$guest/kernel" \
  -initrd "$guest/initrd" -drive "file=$guest/root.img,format=raw,if=virtio,snapshot=on" \
  -drive "file=$work/test.img,format=raw,if=virtio" \
  -append "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off systemd.run=$run \
    systemd.run_success_action=poweroff-immediate systemd.run_failure_action=poweroff-immediate" \
  </dev/null | tee "$work/output"
grep -q '^guest: all passed' "$work/output" || fail "$(tail -n 20 "$work/console")"
