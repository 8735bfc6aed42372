# Settings for `accelstat --config.file=FILE`. The values shown are the defaults.
# Each key is also a flag of the same path, which replaces the value here.
# Check a change with --config.check, then apply it with SIGHUP. Under systemd,
# `systemctl reload accelstat` does both.

web:
  listen-address: [":10098"]  # needs a restart
  telemetry-path: /metrics
  systemd-socket: false       # needs a restart
  # TLS and passwords, as node_exporter takes them. Needs a restart.
  # config:
  #   file: /etc/accelstat/web.yaml

log:
  level: info     # debug, info, warn or error
  format: logfmt  # or json

poll:
  interval: 1s

series:
  limit: 20000          # for each device
  finest-level: thread  # or process, workload, device
  linger: 5m
  # warmup: 1m

collector:
  allocations:
    enabled: true
    # kubelet-socket: /var/lib/kubelet/pod-resources/kubelet.sock
    # job-directory: /run/gpu-jobs
  cuda:
    enabled: true
  dpa:
    enabled: true
    counter-type: cumulative  # or event-tracer
    event-samples: 0
    rearm-for-new-threads: false
    # Each of these narrows the choice.
    # device: ["03:00.0"]
    # process-id: 0
    # thread-id: 0
    # DPA processes have no pid, so their workload is given by their name.
    workloads:
      # packet_filter: {namespace: network, pod: filter-0}
  energy:
    enabled: true
  fdinfo:
    enabled: true
  jobs:
    enabled: true
  kernel-names:
    enabled: false
  kfd:
    enabled: true
  memory:
    enabled: true
  npu:
    enabled: true
  oa:
    enabled: false  # it locks out profilers, and keeps the GPU awake
    allow-halving: false  # on Ice, Elkhart and Jasper Lake, oa switches off half of the GPU
    # A set from one of Intel's files, in place of the built-in one.
    # metric-file: /etc/accelstat/oa-tglgt2.xml
    # metric-set: ComputeBasic
    # property: [EuCoresTotalCount=96]
    # aggregation-period: 10s
  ranges:
    enabled: true
    atrace: true
  sqtt:
    enabled: true
    # Folders of rocprofv3 output, each as DIR or NAME=DIR.
    directory:
      # - gpu0=/var/lib/traces
    # Live traces, through the ROCm probe. A traced kernel runs alone, and slower.
    # sample-interval: 10s
    sample-budget: 64MiB  # a minute, for each GPU
    # decoder-library: /opt/rocm/lib/librocprof-trace-decoder.so
  vitals:
    enabled: true

demo:
  enabled: false
  threads: 32

# These need a restart.
# runtime:
#   directory: /run/accelstat
# control:
#   socket: /run/accelstat/control.sock
#   group: operators
# probe:
#   socket: /run/accelstat/probes/probe.sock
timeline:
  # Under systemd, the unit also needs LogsDirectory=accelstat.
  # file: /var/log/accelstat/timeline.json
  file-size: 64MiB
  files: 8
  flush-every: 5500  # events
path:
  procfs: /proc
  sysfs: /sys
  rootfs: /
