# Prometheus rules for accelstat. They expect the job "accelstat", and a scrape every 30 s or more
# often. docs/rules.md explains them.
groups:
  - name: accelstat.recording
    rules:
      - record: engine:accelstat_instructions_per_cycle:ratio_rate5m
        expr: |
          rate(accelstat_device_instructions_total[5m])
            / (rate(accelstat_device_cycles_total[5m]) > 0)

      - record: workload:accelstat_instructions_per_cycle:ratio_rate5m
        expr: |
          rate(accelstat_workload_instructions_total[5m])
            / (rate(accelstat_workload_cycles_total[5m]) > 0)

      # The engines whose jobs fdinfo times exactly, though it may give the engine another name and
      # the work another owner. Timed jobs of the device "unknown" are of GPUs that are not Intel's.
      - record: engine:accelstat_timed_exactly:info
        expr: |
          group without (quantity, collector, method) (
            accelstat_measurement_info{collector="jobs"}
              and on (job, instance, device)
            (accelstat_measurement_info{collector="fdinfo", quantity="busy_seconds"}
              and on (job, instance, device, collector) accelstat_collector_up == 1)
            or
            accelstat_measurement_info{collector="jobs", device="unknown"}
              and on (job, instance)
            (accelstat_measurement_info{collector="fdinfo", quantity="busy_seconds"}
              and on (job, instance, device, collector) accelstat_collector_up == 1
              unless on (job, instance, device) accelstat_device_info{vendor="intel"})
          )

      # The driver's seconds: exact, or else estimated, and never both. On the engines cuda and shader
      # the exact ones are a probe's. They are left out, as a workload can report any, or none.
      - record: engine:accelstat_busy_seconds:rate5m
        expr: |
          rate(accelstat_device_busy_seconds_total{engine!~"cuda|shader"}[5m])
          or
          rate(accelstat_device_estimated_busy_seconds_total[5m])
            unless on (job, instance, device, engine)
          max_over_time(engine:accelstat_timed_exactly:info[5m])

      - record: workload:accelstat_busy_seconds:rate5m
        expr: |
          rate(accelstat_workload_busy_seconds_total{engine!~"cuda|shader"}[5m])
          or
          rate(accelstat_workload_estimated_busy_seconds_total[5m])
            unless on (job, instance, device, engine)
          max_over_time(engine:accelstat_timed_exactly:info[5m])

      - record: namespace:accelstat_busy_seconds:rate5m
        expr: sum by (namespace) (workload:accelstat_busy_seconds:rate5m)

      # Absent where the driver states no capacity.
      - record: engine:accelstat_busy:ratio_rate5m
        expr: engine:accelstat_busy_seconds:rate5m / (accelstat_engine_capacity > 0)

  - name: accelstat.alerts
    rules:
      - alert: AccelstatDown
        expr: up{job="accelstat"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "accelstat on {{ $labels.instance }} cannot be scraped."
          description: "The page of targets in Prometheus says why."

      - alert: AccelstatCollectorDown
        expr: |
          accelstat_collector_up == 0
            unless ignoring (state)
          accelstat_collector_state{state=~"paused|stopped|stalled|unsupported"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.collector }} cannot read {{ $labels.device }} on {{ $labels.instance }}."
          description: "Work is going uncounted. `accelstat status` there gives the cause and the remedy."

      - alert: AccelstatCollectorStalled
        expr: accelstat_collector_state{state="stalled"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.collector }} is stuck in a call to {{ $labels.device }} on {{ $labels.instance }}."
          description: "Its totals stand still. The device or its driver may have hung; see the kernel's log."

      # A virtual machine's display never has a time to give.
      - alert: AccelstatDeviceUnmeasured
        expr: |
          group without (collector, state) (
            accelstat_collector_state{collector=~"cuda|fdinfo|kfd|npu", state="unsupported"} == 1
          )
            unless on (job, instance, device)
          (accelstat_measurement_info{collector!="sqtt", quantity=~"(estimated_)?busy_seconds"}
            and on (job, instance, device, collector) accelstat_collector_up == 1)
            unless on (job, instance, device)
          (accelstat_collector_up{collector="jobs"} == 1
            and on (job, instance, device) accelstat_device_info{driver!~"i915|xe"})
            unless on (job, instance, device)
          accelstat_device_info{driver="virtio_gpu"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Nobody is billed for {{ $labels.device }} on {{ $labels.instance }}."
          description: "Its driver gives no busy time by process. `accelstat doctor` there says why."

      # The ids on a DPA are no pids, and Intel's NPU names no process.
      - alert: AccelstatUnattributed
        expr: |
          sum by (job, instance, device) (
            workload:accelstat_busy_seconds:rate5m{unit="unattributed", engine!~"dpa|npu"}
          ) > 0.05 > 0.25 * sum by (job, instance, device) (workload:accelstat_busy_seconds:rate5m)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Over a quarter of the work of {{ $labels.device }} on {{ $labels.instance }} has no owner."
          description: "It is billed to `unattributed`. `accelstat doctor` there shows the usual causes."

      - alert: AccelstatProbeYielded
        expr: increase(accelstat_probe_errors_total{reason=~"yielded|untimed"}[15m]) > 0
        labels: {severity: info}
        annotations:
          summary: "A probe on {{ $labels.instance }} has stopped counting: {{ $labels.reason }}."
          description: "Its process has no more kernel counts. The bill is not affected. The log names the process."

      - alert: AccelstatLosses
        expr: increase(accelstat_collector_losses_total[15m]) > 0
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.collector }} lost work of {{ $labels.device }} on {{ $labels.instance }}: {{ $labels.reason }}."
          description: "Totals are too low. The collector's page of the manual explains each reason."

      - alert: AccelstatOverflow
        expr: increase(accelstat_series_refusals_total{level=~"workload|process"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} has no room for another {{ $labels.level }}."
          description: "Work is billed to `overflow`. Raise series.limit, or set series.finest-level."

      - alert: AccelstatReloadFailed
        expr: accelstat_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "accelstat on {{ $labels.instance }} refused its new settings or certificates."
          description: "The old ones are in force, and a restart may fail. The log names the file and the line."
