#!/bin/bash
# main.sh SCRIPT[,SCRIPT...] runs as root in the guest. qemu.sh has put its files in /test.
# shellcheck source=tests/system/checks.sh
source /test/checks.sh
trap '(($? == 0)) || { journalctl -n 40; podman logs accelstat; get /metrics | grep workload_; } 2>&1 | cat
  sleep 1' EXIT
export HOME=/root SIMULATED_DPA_MACHINE=/run/accelstat/dpa-machine
cd /test
systemctl start dbus # for podman, runc and Slurm

# shellcheck source=tests/system/guest/machine.sh
source machine.sh
for script in ${1//,/ }; do
  # shellcheck source=/dev/null
  source "./$script.sh"
done
echo "guest: all passed in $SECONDS s"
