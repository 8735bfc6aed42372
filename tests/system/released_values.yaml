# The chart's values in its first release.
image:
  repository: localhost/accelstat
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []
config: {}
port: 10098
webConfigSecret: ""
privileged: false
nvidia:
  enabled: false
doca:
  enabled: false
  libraryPaths:
    - /opt/mellanox/doca/lib/x86_64-linux-gnu
    - /opt/mellanox/doca/lib/aarch64-linux-gnu
    - /opt/mellanox/doca/lib64
    - /usr/lib/x86_64-linux-gnu
    - /usr/lib/aarch64-linux-gnu
    - /usr/lib64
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
podMonitor:
  enabled: false
  labels: {}
  interval: 30s  # keep it below series.warmup, which is 1m
  endpoint: {}
prometheusRule:
  enabled: false
  labels: {}
