# The image, under podman with the flags that podman_flags.jq makes of the chart.
# shellcheck shell=bash disable=SC2154,SC2034 # the variables are machine.sh's

# start_pod VALUES [FLAG-TO-LEAVE-OUT]
start_pod() {
  local flags
  mapfile -t flags < <(grep -vxF -e "${2:-}" "$1.flags")
  # The node's folder that the pod has as /run/accelstat.
  local runtime
  runtime=$(sed -n 's|^--volume=\(.*\):/run/accelstat$|\1|p' "$1.flags")
  mkdir -p "$runtime" /var/lib/kubelet/pod-resources
  SIMULATED_DPA_MACHINE=$runtime/dpa-machine
  plug_in_dpa
  podman run --detach --name=accelstat --pull=never --network=none \
    --env=SIMULATED_DPA_MACHINE=/run/accelstat/dpa-machine \
    "${flags[@]}" --series.warmup=0 >/dev/null
  enter=(nsenter --net --target="$(podman inspect --format '{{.State.Pid}}' accelstat)")
  eventually get /-/ready
}

stop_pod() {
  podman stop accelstat >/dev/null
  same "$(podman inspect --format '{{.State.ExitCode}}' accelstat)" 0
  podman rm accelstat >/dev/null
  enter=()
  test ! -e "$instance"
}

start_pod default
check_gpu_work
says running podman exec accelstat accelstat status --config.file=/etc/accelstat/accelstat.yaml
stop_pod
pass "with the chart's defaults, the image counts from tracefs and another user's fdinfo"

install -d -m 777 /opt/copied
podman run --rm --pull=never --network=none --user=65534 --read-only --cap-drop=ALL \
  --volume=/opt/copied:/accelstat "$(podman images --quiet)" copy-probes /accelstat
same "$(stat -c %a /opt/copied/libaccelstat-{cuda,rocm}.so | xargs)" "644 644"
pass "as an init container, it copies the probes"

# The image has no shell, so one from outside joins its cgroup, which is what grants devices.
open_gpu_as_pod() {
  local group
  group=$(cut -d: -f3 "/proc/$(podman inspect --format '{{.State.Pid}}' accelstat)/cgroup")
  sh -c 'echo $$ >"/sys/fs/cgroup$0/cgroup.procs" && exec 3<>/dev/dri/renderD128' "$group"
}

start_pod doca
check_dpa_work
check_gpu_work
refuses "not permitted" open_gpu_as_pod
stop_pod
start_pod bluefield
check_dpa_work
open_gpu_as_pod
stop_pod
pass "it counts from the node's DOCA, and only with vendor=bluefield may it open devices"

start_pod nvidia
echo "await /run/pod-seen" | setpriv --reuid=nobody --regid=nogroup --clear-groups \
  env LD_LIBRARY_PATH=/test/gpu CUDA_INJECTION64_PATH=/opt/copied/libaccelstat-cuda.so \
  ACCELSTAT_PROBE_SOCKET=/run/accelstat-nvidia/probes/probe.sock gpu/gpu_workload libcuda.so.1 &
eventually shows probe_connections 1
touch /run/pod-seen
wait $!
stop_pod
pass "with vendor=nvidia and no capability, another user's probe reaches it"

submit_jobs 1 --scope --unit=renderer
for flag in --cap-add=SYS_PTRACE --cap-add=DAC_READ_SEARCH --security-opt=apparmor=unconfined; do
  start_pod default "$flag"
  eventually says "descriptors cannot be read" podman logs accelstat
  stop_pod
done
systemctl stop renderer.scope
pass "without either capability, or under the default AppArmor profile, it is refused and says so"
