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

      # Exact seconds, or else estimated ones; never both. But a device's exact seconds from probes
      # are only those of the workloads that opted in.
      - record: engine:accelstat_busy_seconds:rate5m
        expr: |
          rate(accelstat_device_estimated_busy_seconds_total{engine=~"shader|cuda"}[5m])
          or
          rate(accelstat_device_busy_seconds_total[5m])
          or
          rate(accelstat_device_estimated_busy_seconds_total[5m])
            unless on (job, instance, device, engine)
          max_over_time(engine:accelstat_timed_exactly:info[5m])

      - record: workload:accelstat_busy_seconds:rate5m
        expr: |
          rate(accelstat_workload_busy_seconds_total[5m])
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
