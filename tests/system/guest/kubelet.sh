# The chart's pod and three workloads, as static pods of a real kubelet.
# shellcheck shell=bash disable=SC2154,SC2034 # the variables are checks.sh's and machine.sh's

patience=900
pods=/etc/kubernetes/manifests
mkdir -p $pods /etc/cni/net.d
hostname node1
echo "127.0.0.1 localhost node1" >/etc/hosts
: >/etc/resolv.conf
modprobe --all overlay veth
plug_in_gpus

cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/busybox:1"
cni.bin_dir = "/usr/lib/cni"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options.SystemdCgroup = true
END
cat >/etc/cni/net.d/pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods",
 "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.1.0.0/24"}}]}
END
cat >/etc/kubernetes/kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: $pods
cgroupDriver: systemd
enableServer: false
healthzPort: 0
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
runtimeRequestTimeout: 10m
END

systemctl start containerd
for archive in busybox.tar image.tar; do ctr --namespace k8s.io images import $archive >/dev/null; done
cp accelstat.json $pods
start_kubelet() {
  systemd-run --quiet --unit="$1" /test/kubelet --config=/etc/kubernetes/kubelet.yaml \
    --node-labels=intel.feature.node.kubernetes.io/gpu=true
}
start_kubelet kubelet
eventually pidof accelstat
daemon=$(pidof accelstat)
enter=(nsenter --net "--target=$daemon")
eventually is_running amdgpu.0 jobs
eventually is_running amdgpu.0 fdinfo
pass "$(./kubelet --version) runs the chart's pod from the packaged image"

# add_pod NAMESPACE NAME CONTAINER JOBS. It uses the GPU in its first moment.
add_pod() {
  cat >"$pods/$2.yaml" <<END
apiVersion: v1
kind: Pod
metadata: {namespace: $1, name: $2}
spec:
  containers:
    - name: $3
      image: localhost/busybox:1
      imagePullPolicy: Never
      securityContext: {privileged: true}
      command: [/busybox, sh, -c, 'exec 3<>/dev/dri/renderD128; i=0;
        while [ \$((i += 1)) -le $4 ]; do echo >&3; done; /busybox sleep 100000; :']
END
}

add_pod research trainer torch 70
add_pod chat llama server 30
add_pod video encoder ffmpeg 11
while read -r namespace pod container jobs seconds; do
  labels="namespace=\"$namespace\",pod=\"$pod-node1\",container=\"$container\""
  eventually shows "workload_executions_total.*$labels" "$jobs"
  eventually shows "workload_busy_seconds_total.*$labels" "$seconds"
done <<END
research trainer torch 70 0.7
chat llama server 30 0.3
video encoder ffmpeg 11 0.11
END
shows 'device_executions_total.device="amdgpu.0"' 111
same "$(pidof accelstat)" "$daemon"
pass "three pods are billed exactly and by name, and the daemon's pod was never restarted"

# Four pods can share the Intel GPU, as under its own plugin.
card=$(basename /sys/devices/*/i915.0/drm/card*)
systemd-run --quiet --unit=plugin python3 /test/device_plugin.py gpu.intel.com/i915 "$card"-{0..3}
eventually says "registered" journalctl --unit=plugin
cat >$pods/notebook.yaml <<END
apiVersion: v1
kind: Pod
metadata: {namespace: research, name: notebook}
spec:
  containers:
    - name: jupyter
      image: localhost/busybox:1
      imagePullPolicy: Never
      resources: {limits: {gpu.intel.com/i915: 1}}
END
allocated='workload_allocated_seconds_total.device="i915.0",namespace="research",pod="notebook-node1",container="jupyter"'
# The time of the last poll, and the total as of then.
reading() {
  get /metrics | grep -E "^accelstat_($allocated|collector_last_success.*i915.0.,collector=.allocations)" |
    sed 's/.* //' | xargs
}
rises_by_a_quarter() {
  { reading && sleep 20 && reading; } | xargs |
    awk '{ print; share = ($4 - $2) / ($3 - $1); exit !(NF == 4 && share > 0.23 && share < 0.27) }'
}
eventually rises_by_a_quarter
pass "a pod that was given one of a GPU's four replicas, and never opens it, has a quarter of its time"

systemctl stop kubelet
eventually shows 'collector_state.device="i915.0",collector="allocations",state="failed"' 1
start_kubelet kubelet-again
eventually is_running i915.0 allocations
systemctl restart plugin # a real one registers again by itself
eventually rises_by_a_quarter
same "$(pidof accelstat)" "$daemon"
pass "a kubelet that has stopped is a state, and its next socket is found"

dpkg --install new.deb >/dev/null
echo "{series: {warmup: 0}, runtime: {directory: /run/accelstat/unit}, collector: {jobs: {enabled: false}}}" >"$config"
systemctl restart accelstat
enter=()
eventually rises_by_a_quarter
pass "the systemd unit reaches the kubelet's socket too"
