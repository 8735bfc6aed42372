#!/usr/bin/env bash
# The .deb under the kernel and the systemd of Debian's testing suite, which change often.
# shellcheck source=tests/system/qemu.sh
source tests/system/qemu.sh

make_root_disk "guest-testing-$(date +%Y-%m)" testing initramfs-tools linux-{headers,image}-amd64 make
gather_files
boot kernel 1500
