#!/bin/bash
# Runs as root in the guest. guest.sh has put its files in /test.
# shellcheck source=tests/system/checks.sh
source /test/checks.sh
trap '(($? == 0)) || { journalctl -n 40 -u accelstat; podman logs accelstat; } 2>&1 | cat; sleep 1' EXIT
export HOME=/root SIMULATED_DPA_MACHINE=/run/accelstat/dpa-machine
cd /test
systemctl start dbus # for podman

# shellcheck source=tests/system/guest/machine.sh
source machine.sh
# shellcheck source=tests/system/guest/deb.sh
source deb.sh
# shellcheck source=tests/system/guest/image.sh
source image.sh
# shellcheck source=tests/system/guest/rpm.sh
source rpm.sh
echo "guest: all passed in $SECONDS s"
