# The .deb and its units.
# shellcheck shell=bash disable=SC2154 # machine.sh sets the variables

has_restarted() { same "$(property NRestarts) $(property SubState)" "1 running"; }

dpkg --install old/*.deb >/dev/null
same "$(systemctl is-enabled accelstat.service) $(property SubState)" "enabled running"
same "$(property StatusText)" "No device found"
says Ready get /-/ready
refuses inactive systemctl is-active accelstat.socket
pass "the .deb installs, and the unit is ready on a machine with no accelerator"

plug_in_devices
# The stand-in for DOCA needs its variable, and the last lines open nodes under the unit's rules.
install -D /dev/stdin /etc/systemd/system/accelstat.service.d/test.conf -m 644 <<END
[Service]
Environment=SIMULATED_DPA_MACHINE=$SIMULATED_DPA_MACHINE
ExecStartPost=/bin/sh -c "exec 3<>/dev/dri/renderD128 4<>/dev/fwctl/fwctl0"
ExecStartPost=/bin/sh -c "! head -c1 /dev/vda && ! touch /etc/a && ! test -w /sys/kernel/tracing/trace"
END
printf 'series: {warmup: 0}\ncontrol: {group: adm}\n' >"$config"
old_pid=$(property MainPID)
folder=$(stat -c %i /run/accelstat)
eventually accelstat pause i915.0 --for=1h
dpkg --install new.deb >/dev/null
eventually says paused accelstat status
accelstat start i915.0 >/dev/null
says "warmup: 0" cat "$config"
[[ $(property MainPID) != "$old_pid" ]]
pass "an upgrade keeps the settings and pauses, and restarts the daemon, which may open its devices and no other"

same "$(grep -E '^(NoNewPrivs|Seccomp|CapEff):' "/proc/$(property MainPID)/status" | xargs)" \
  "CapEff: 0000004010080005 NoNewPrivs: 1 Seccomp: 2"
systemd-analyze security --threshold=30 accelstat.service | tail -n 1
check_dpa_work
check_gpu_work
says "3 devices; collectors: 6 running" systemctl status accelstat
says running setpriv --reuid=nobody --regid=adm --clear-groups accelstat start
says "accelstat on" setpriv --reuid=nobody --regid=nogroup --clear-groups accelstat top
refuses control.group setpriv --reuid=nobody --regid=nogroup --clear-groups accelstat start
pass "hardened, it counts from DOCA, from its tracefs instance and from another user's fdinfo"

echo "await /run/probe-seen" | setpriv --reuid=nobody --regid=nogroup --clear-groups \
  env LD_LIBRARY_PATH=/test/gpu ROCP_TOOL_LIBRARIES=/usr/lib/accelstat/libaccelstat-rocm.so \
  gpu/gpu_workload librocprofiler-sdk.so.1 &
eventually shows probe_connections 1
touch /run/probe-seen
wait $!
pass "another user's workload loads the installed probe, and reaches the socket"

run_example ranges.md trace_marker
eventually shows 'ranges_completed_total.*tag="backup"' 1
pass "it counts the markers in its second instance"

date --set='-1 hour' >/dev/null
sleep 5 # for a poll that was under way
printf 'B|1|restore\n' >"$instance-ranges/trace_marker"
printf 'E\n' >"$instance-ranges/trace_marker"
eventually shows 'ranges_completed_total.*tag="restore"' 1
date --set='+1 hour' >/dev/null
pass "it polls on when the date is set back"

old_pid=$(property MainPID)
echo "poll: {interval: soon}" >>"$config"
refuses failed systemctl reload accelstat
shows config_last_reload_successful 1
sed -i 's/^poll.*/collector: {jobs: {enabled: false}}/' "$config"
systemctl reload accelstat
eventually test ! -e "$instance"
sed -i '/^collector/d' "$config"
systemctl reload accelstat
eventually test -e "$instance"
same "$(property MainPID)" "$old_pid"
shows 'device_executions_total.device="amdgpu.0"' 150
pass "a reload applies a good file, and a bad one never reaches the daemon"

kill -STOP "$old_pid"
podman load --quiet --input image.tar >/dev/null # while the watchdog's time runs
eventually has_restarted
says "Watchdog timeout" journalctl --unit=accelstat
eventually is_running amdgpu.0 jobs
same "$(cd "${instance%/*}" && echo *) $(stat -c %i /run/accelstat)" "accelstat accelstat-ranges $folder"
pass "the watchdog restarts it after SIGSTOP, with the same runtime folder and no instance left over"

echo "timeline: {file: /var/log/accelstat/timeline.json}" >>"$config"
echo LogsDirectory=accelstat >>/etc/systemd/system/accelstat.service.d/test.conf
run_example troubleshooting.md dpa-rawio.conf
same "$(grep ^CapEff: "/proc/$(property MainPID)/status" | xargs)" "CapEff: 00000040100a0005"
run_example ranges.md trace_marker
eventually says backup cat /var/log/accelstat/timeline.json
pass "the manual's drop-ins add CAP_SYS_RAWIO, and a folder for timelines"

run_example install.md accelstat.socket 2>/dev/null
says Ready get /-/ready
systemctl stop accelstat 2>/dev/null
says Ready get /-/ready
pass "the socket unit starts it"

rm -r /etc/systemd/system/accelstat.service.d
systemctl daemon-reload
dpkg --purge accelstat >/dev/null
is_silent systemctl list-units --no-legend 'accelstat*'
is_silent find /etc /run /usr /var/lib "${instance%/*}" -name '*accelstat*' -not -path '*/containers/*' \
  -not -path '/run/systemd/*'
pass "a purge leaves nothing"
