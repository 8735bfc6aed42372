#!/usr/bin/env bash
# The .deb under the newest kernel of Debian's backports, which changes often.
# shellcheck source=tests/system/qemu.sh
source tests/system/qemu.sh

make_root_disk "guest-backports-$(date +%Y-%m)" trixie binutils initramfs-tools make \
  linux-{headers,image}-amd64/trixie-backports
gather_files
boot kernel 1500
