# The .rpm.
# shellcheck shell=bash disable=SC2154 # machine.sh sets the variables

rm -r "$doca"
ldconfig

# Debian's rpm knows of no installed package, so it cannot check the requirements.
rpm --install --nodeps old/*.rpm 2>/dev/null
echo "series: {warmup: 0}" >"$config"
systemctl start accelstat
old_pid=$(property MainPID)
rpm --upgrade --nodeps new.rpm 2>/dev/null
same "$(cat "$config")" "series: {warmup: 0}"
[[ $(property MainPID) != "$old_pid" ]]
check_gpu_work
rpm --erase accelstat 2>/dev/null
is_silent systemctl list-units --no-legend 'accelstat*'
test ! -e /usr/lib/accelstat
pass "the .rpm installs, upgrades with the settings kept, counts, and erases"
