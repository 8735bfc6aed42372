# docs/kubernetes.md explains these.

# nvidia, amd, intel or bluefield. It picks the nodes, the collectors and the least privileges for
# that hardware. A mixed cluster takes one release for each. If empty, every Linux node gets a pod.
vendor: ""
# If false, a vendor's pods go wherever nodeSelector and affinity allow.
selectVendorNodes: true

image:
  # The name in the archive that ./dev package makes. Push it to your registry, and set this.
  repository: localhost/accelstat
  tag: ""  # the chart's appVersion
  digest: ""  # such as sha256:...
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The daemon's settings, as in accelstat.yaml. A change replaces the pods.
config: {}
  # series: {finest-level: process}
  # collector: {oa: {enabled: true}}

port: 10098

# A Secret that holds a web config as web.yaml, and the certificates that it names.
webConfigSecret: ""

# dpa, oa and kfd need access to device nodes, which only a privileged container has. So does cuda
# under MIG.
privileged: false

# Asks for NVML and the GPUs, for cuda. No GPU is allocated. vendor=nvidia turns this on.
nvidia:
  enabled: false
  # runtime, default-runtime, nri or gke
  access: runtime

# The node's DOCA libraries, for dpa. This mounts the node's root at /node. vendor=bluefield turns
# it on.
doca:
  enabled: false
  # Folders of the node, searched after the image's own.
  libraryPaths:
    - /opt/mellanox/doca/lib/x86_64-linux-gnu
    - /opt/mellanox/doca/lib/aarch64-linux-gnu
    - /opt/mellanox/doca/lib64
    - /usr/lib/x86_64-linux-gnu
    - /usr/lib/aarch64-linux-gnu
    - /usr/lib64

# Folders of the node.
hostPaths:
  podLogs: /var/log/pods
  containerLogs: /var/log/containers
  podResources: /var/lib/kubelet/pod-resources  # for allocations; "" for none
  tracefs: /sys/kernel/tracing  # "" where the kernel has none
  runtime: /run/accelstat  # a vendor's name is added, as in /run/accelstat-nvidia

# Each of these namespaces gets a claim through which its pods' probes reach the daemon.
probeNamespaces: []

# Unless set, the CPU request is 10m. With a vendor it is 100m or your CPU limit, and memory is
# limited to 512Mi unless you set limits or another memory request.
resources:
  requests: {memory: 32Mi}

nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  - {key: amd.com/gpu, operator: Exists, effect: NoSchedule}
  - {key: gpu.intel.com/i915, operator: Exists, effect: NoSchedule}
  - {key: gpu.intel.com/xe, operator: Exists, effect: NoSchedule}
affinity: {}
runtimeClassName: ""
priorityClassName: ""
serviceAccountName: ""
fullnameOverride: ""
updateStrategy: {}  # unless set, a tenth of the nodes at a time
podLabels: {}
podAnnotations: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# These two need the Prometheus Operator, and the labels that its selectors ask for.
podMonitor:
  enabled: false
  labels: {}
  interval: 30s  # keep it below series.warmup, which is 1m
  # Copies the label namespace to workload_namespace, for OpenShift, which overwrites the first.
  copyNamespace: false
  # More keys of the endpoint, such as scheme, tlsConfig and basicAuth.
  endpoint: {}
prometheusRule:
  enabled: false
  labels: {}
  disabledAlerts: []  # such as [AccelstatLosses]

# A ConfigMap with the dashboard, for Grafana's sidecar.
dashboard:
  enabled: false
  labels: {}  # unless set, grafana_dashboard: "1"
