# docs/kubernetes.md explains these.

image:
  # The name in the archive that ./dev package makes. Push it to your registry, and set this.
  repository: localhost/accelstat
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The daemon's settings, as in accelstat.yaml. A change replaces the pods.
config: {}
  # series: {finest-level: process}
  # collector: {oa: {enabled: true}}

port: 10098

# A Secret that holds a web config as web.yaml, and the certificates that it names.
webConfigSecret: ""

# dpa, oa and kfd need access to device nodes, which only a privileged container has.
privileged: false

# Asks NVIDIA's container runtime for NVML and the GPUs, for cuda. No GPU is allocated.
nvidia:
  enabled: false

# The node's DOCA libraries, for dpa. This mounts the node's root at /node.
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
  tracefs: /sys/kernel/tracing  # "" where the kernel has none
  runtime: /run/accelstat

resources:
  requests: {cpu: 10m, memory: 32Mi}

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
  # More keys of the endpoint, such as scheme, tlsConfig and basicAuth.
  endpoint: {}
prometheusRule:
  enabled: false
  labels: {}
