# Settings for `accelstat --config.file=FILE`. The values shown are the defaults.
# Each key is also a flag of the same path, which replaces the value here.
# Check a change with --config.check, then apply it with SIGHUP.

web:
  listen-address: [":10098"]  # needs a restart
  telemetry-path: /metrics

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
  sqtt:
    enabled: true
    # Folders of rocprofv3 output, each as DIR or NAME=DIR.
    directory:
      # - gpu0=/var/lib/traces

demo:
  enabled: false

# These need a restart.
# runtime:
#   directory: /run/accelstat
path:
  procfs: /proc
  sysfs: /sys
  rootfs: /
