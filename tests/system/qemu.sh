# Boots Debian's kernel and systemd under QEMU, with no network, and runs a script of guest/ there.
# shellcheck shell=bash
# shellcheck source=tests/system/checks.sh
source tests/system/checks.sh
make_work_folder
files=$work/test
kernel=$(dpkg-query -W -f '${Depends}' linux-headers-amd64 | grep -oP 'linux-headers-\K\S+')

# make_root_disk NAME RELEASE PACKAGE... keeps the disk, the kernel and its initrd in $guest.
# A package may be NAME/RELEASE-backports.
make_root_disk() {
  guest=build/tools/$1
  local packages="${*:3} curl dbus systemd-sysv udev zstd"
  [[ $(cat "$guest/packages" 2>/dev/null) != "$packages" ]] || return 0
  rm -rf "$guest"
  mkdir -p "$guest"
  local backports=true
  [[ $packages != *-backports* ]] || backports="sed -i '1{p;s/ $2 / $2-backports /}' \"\$1/etc/apt/sources.list\""
  # shellcheck disable=SC2016 # mmdebstrap gives each hook its $1
  mmdebstrap --quiet --variant=apt --include="$packages" --setup-hook="$backports" \
    --setup-hook='mkdir -p "$1/etc/initramfs-tools/conf.d"' \
    --setup-hook='printf "MODULES=list\nCOMPRESSLEVEL=1\n" >"$1/etc/initramfs-tools/conf.d/small"' \
    --setup-hook='printf "virtio_pci\nvirtio_blk\next4\n" >"$1/etc/initramfs-tools/modules"' \
    "$2" "$work/root"
  cp "$work"/root/boot/vmlinuz-* "$guest/kernel"
  cp "$work"/root/boot/initrd.img-* "$guest/initrd"
  mkdir "$work/root/test"
  mke2fs -q -t ext4 -d "$work/root" "$guest/root.img" 4G >/dev/null
  echo "$packages" >"$guest/packages"
}

# Puts into $files what every guest needs. It appears there as /test.
gather_files() {
  mkdir -p "$files/configmap"
  cp -r docs tests/system/checks.sh tests/system/guest/* "$files"
  cp "build/packages/accelstat_$(version)_amd64.deb" "$files/new.deb"
  cp "build/packages/accelstat_$(version).oci.tar" "$files/image.tar"
  render --show-only templates/configmap.yaml | yq -r '.data[]' >"$files/configmap/accelstat.yaml"
}

build_drivers() {
  make -s -C "/usr/src/linux-headers-$kernel" M="$files/drivers" W=1 >"$work/log" 2>&1 ||
    fail "$(cat "$work/log")"
}

# boot SCRIPT SECONDS
boot() {
  local run="\"/bin/sh -c 'mount /dev/vdb /test && /test/main.sh $1 >/dev/ttyS1 2>&1'\""
  mke2fs -q -t ext4 -d "$files" "$work/test.img" 600M >/dev/null
  # QEMU's status says nothing of the checks. With two emulated CPUs, the guest has been seen to hang.
  timeout "$2" qemu-system-x86_64 -accel tcg -m 3072 -smp 1 -nodefaults -nic none \
    -display none -no-reboot -serial "file:$work/console" -serial stdio -kernel "$guest/kernel" \
    -initrd "$guest/initrd" -drive "file=$guest/root.img,format=raw,if=virtio,snapshot=on" \
    -drive "file=$work/test.img,format=raw,if=virtio" \
    -append "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off systemd.run=$run \
      systemd.run_success_action=poweroff-immediate systemd.run_failure_action=poweroff-immediate" \
    </dev/null | tee "$work/output"
  grep -q '^guest: all passed' "$work/output" || fail "$(tail -n 20 "$work/console")"
}
