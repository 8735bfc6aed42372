#!/usr/bin/env bash
# A real Slurm in a guest.
# shellcheck source=tests/system/qemu.sh
source tests/system/qemu.sh

make_root_disk guest-slurm bookworm "linux-image-$kernel" iproute2 munge slurm-client slurmctld slurmd
gather_files
build_drivers
boot slurm 900
