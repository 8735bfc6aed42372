# The guest's devices, the work that is done on them, and what a daemon must make of it.
# shellcheck shell=bash disable=SC2034 # the other files use the variables

pod_uid=2fc932ce-fdcc-454b-97bd-aadfdeb4c340
container_id=$(printf 'c%.0s' {1..64})
config=/etc/accelstat/accelstat.yaml
doca=/opt/mellanox/doca/lib/x86_64-linux-gnu
instance=/sys/kernel/tracing/instances/accelstat
job_event=drm_sched_job
# The command that reaches the daemon's network.
enter=()

# As the kubelet leaves them, closed to all but root.
install -d -m 700 "/var/log/pods/research_trainer-0_$pod_uid" /var/log/containers
touch "/var/log/containers/trainer-0_research_torch-$container_id.log"
# Nothing loads it but the unit.
echo "install mlx5_fwctl insmod /test/drivers/mlx5_fwctl.ko" >/etc/modprobe.d/test.conf

plug_in_gpus() {
  modprobe --all amdgpu i915
  insmod drivers/stand_in_gpu.ko
  udevadm settle
}

install_service() {
  dpkg --install new.deb >/dev/null
  echo "series: {warmup: 0}" >"$config"
  systemctl restart accelstat
  eventually is_running amdgpu.0 jobs
  eventually is_running amdgpu.0 fdinfo
}

plug_in_devices() {
  plug_in_gpus
  install -D -t "$doca" doca/*
  echo "$doca" >/etc/ld.so.conf.d/doca.conf
  ldconfig
  plug_in_dpa
}

plug_in_dpa() {
  mkdir -p /run/accelstat
  rm -f "$SIMULATED_DPA_MACHINE"
  ./dpa_workload start
}

property() { systemctl show --value --property="$1" accelstat; }
get() { "${enter[@]}" curl --silent --fail --max-time 20 "http://127.0.0.1:10098$1"; }

# shows SERIES VALUE. SERIES is a regular expression.
shows() { same "$(get /metrics | grep -E "^accelstat_$1" | sed 's/.* //')" "$2"; }
is_running() { shows "collector_up.device=\"$1\",collector=\"$2\"" 1; }

# submit_jobs COUNT [SYSTEMD-RUN-FLAG...] does so as another user, in a process that then stays.
submit_jobs() {
  # shellcheck disable=SC2016
  systemd-run --quiet "${@:2}" setpriv --reuid=nobody --regid=render --clear-groups \
    bash -c 'exec 3<>/dev/dri/renderD128; for _ in $(seq "$0"); do echo >&3; done; sleep 600; :' \
    "$1" </dev/null >/dev/null &
}

# Of a unit and a pod, by a daemon that has just started with no warm-up.
check_gpu_work() {
  local slice=kubepods-burstable-pod${pod_uid//-/_}.slice
  local pod='namespace="research",pod="trainer-0",container="torch"'
  eventually is_running amdgpu.0 jobs
  eventually is_running i915.0 jobs
  eventually is_running amdgpu.0 fdinfo
  same "$(cat "$instance"/events/{gpu_scheduler/$job_event,i915/i915_request_queue}/enable)" $'1\n1'
  submit_jobs 100 --scope --unit=renderer
  submit_jobs 50 --scope --slice="$slice" --unit="cri-containerd-$container_id"
  eventually shows 'workload_executions_total.*"render",unit="renderer.scope"' 100
  eventually shows 'workload_busy_seconds_total.*"render",unit="renderer.scope"' 1
  eventually shows "workload_executions_total.*$pod" 50
  eventually shows "workload_busy_seconds_total.*$pod" 0.5
  shows 'device_executions_total.device="amdgpu.0"' 150
  shows 'collector_errors_total.device="amdgpu.0",collector="fdinfo",reason="denied"' 0
  systemctl stop renderer.scope "$slice"
}

check_dpa_work() {
  eventually is_running 0000:03:00.0 dpa
  ./dpa_workload run
  eventually shows 'thread_cycles_total.device="0000:03:00.0".*process_name="filter"' 180000
}
