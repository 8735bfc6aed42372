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

      # For queries that add exact and estimated busy seconds themselves: the engines whose jobs
      # fdinfo times exactly. Timed jobs of the device "unknown" are of GPUs that are not Intel's.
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

      - record: engine:accelstat_busy_seconds:rate5m
        expr: sum without (partition) (rate(accelstat_device_usage_seconds_total[5m]))

      - record: workload:accelstat_busy_seconds:rate5m
        expr: sum without (partition) (rate(accelstat_workload_usage_seconds_total[5m]))

      - record: namespace:accelstat_busy_seconds:rate5m
        expr: sum by (namespace) (workload:accelstat_busy_seconds:rate5m)

      # Absent where the driver states no capacity.
      - record: engine:accelstat_busy:ratio_rate5m
        expr: engine:accelstat_busy_seconds:rate5m / (accelstat_engine_capacity > 0)

      # A workload's use of a device that it holds or was given. It is 0 only where no usage means
      # no work: the device's collectors run, and they can tell whose its work is.
      - record: workload:accelstat_usage_seconds:rate5m
        expr: |
          sum without (engine) (rate(accelstat_workload_usage_seconds_total[5m])) > 0
          or
          (
            sum without (engine) (rate(accelstat_workload_usage_seconds_total[5m]))
            or 0 * rate(accelstat_workload_allocated_seconds_total[5m])
            or 0 * rate(accelstat_workload_held_seconds_total[5m])
          )
            and on (job, instance, device)
          min without (collector) (accelstat_collector_up{collector=~"cuda|fdinfo|kfd"}) == 1
            unless on (job, instance, device, partition)
          rate(accelstat_workload_usage_seconds_total{unit=~"unattributed|overflow"}[5m]) > 0.01
            unless on (job, instance, device)
          rate(accelstat_collector_errors_total{collector="fdinfo", reason="denied"}[5m]) > 0

      - record: workload:accelstat_allocation_used:ratio_rate5m
        expr: |
          workload:accelstat_usage_seconds:rate5m
            / (rate(accelstat_workload_allocated_seconds_total[5m]) > 0)

      - record: namespace:accelstat_energy_joules:rate5m
        expr: sum by (namespace) (rate(accelstat_workload_estimated_energy_joules_total[5m]))

      # It includes the time for which a collective waits for its peers.
      - record: workload:accelstat_collective_seconds:ratio_rate5m
        expr: |
          (
            sum without (kernel) (rate(accelstat_kernel_busy_seconds_total{kernel=~"[nr]ccl.*"}[5m]))
            or 0 * sum without (kernel) (rate(accelstat_kernel_busy_seconds_total[5m]))
              unless sum without (kernel) (rate(accelstat_kernel_busy_seconds_total{kernel=~"unnamed|overflow"}[5m])) > 0
          )
            / (sum without (kernel) (rate(accelstat_kernel_busy_seconds_total[5m])) > 0)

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

      - alert: AccelstatDeviceGone
        expr: accelstat_device_present == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} has gone, or has lost its driver."
          description: "See the kernel's log. If it was removed on purpose, run `accelstat stop {{ $labels.device }}` there."

      - alert: AccelstatUncorrectedError
        expr: increase(accelstat_device_faults_total{kind="ecc_uncorrected"}[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} has had an uncorrected memory error."
          description: "Its jobs' results may be wrong. Drain the GPU and reset it."

      # By NVIDIA's catalog of Xids: memory, NVLink, the bus and the GPU's own processors. Most other
      # codes are programs' mistakes.
      - alert: AccelstatHardwareXid
        expr: increase(accelstat_device_faults_total{kind="xid", code=~"48|62|64|74|79|95|119|120|140"}[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} has reported Xid {{ $labels.code }}."
          description: "That is a fault of the GPU, not of a program. The kernel's log has the details."

      - alert: AccelstatThermalThrottling
        expr: rate(accelstat_device_throttled_seconds_total{reason="thermal"}[5m]) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} is slowed by heat {{ $value | humanizePercentage }} of the time."
          description: "Check its cooling."

      # A probe that has stopped counting looks the same, and says only on which machine it is.
      - alert: AccelstatStuckKernel
        expr: |
          rate(accelstat_process_estimated_busy_seconds_total{engine=~"cuda|shader", process_id=~"[0-9]+"}[5m]) > 0.5
            and rate(accelstat_process_executions_total[5m]) == 0
            and on (job, instance, device) accelstat_collector_up{collector=~"cuda|sqtt"} == 1
            unless on (job, instance)
          increase(accelstat_probe_errors_total{reason=~"yielded|untimed"}[1d]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.process_name }} ({{ $labels.process_id }}) keeps {{ $labels.device }} on {{ $labels.instance }} busy, and finishes no kernel."
          description: "A collective may be waiting for a peer that has failed. `accelstat top` there shows its workload."

      - alert: AccelstatIdleAllocation
        expr: workload:accelstat_allocation_used:ratio_rate5m{unit!="overflow"} == 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.pod }}{{ $labels.slurm_job_id }} was given {{ $labels.device }} on {{ $labels.instance }}, and has not used it for an hour."
          description: "The scheduler can give that share to nobody else."

      # A program that has only opened a GPU holds a few MiB of it.
      - alert: AccelstatIdleHolder
        expr: |
          workload:accelstat_usage_seconds:rate5m{unit!~"unattributed|overflow"} == 0
            and sum without (memory) (accelstat_workload_memory_bytes) > 64 * 2^20
            unless workload:accelstat_allocation_used:ratio_rate5m
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.pod }}{{ $labels.slurm_job_id }}{{ $labels.unit }} holds memory on {{ $labels.device }} on {{ $labels.instance }}, and has not used it for an hour."
          description: "`accelstat top` there shows its processes."

      # NVIDIA's driver reserves up to some 600 MiB, which is never "in use". The small share of the
      # host's RAM that an integrated GPU calls its own is full as a rule.
      - alert: AccelstatMemoryNearlyFull
        expr: |
          accelstat_device_memory_bytes{memory="device"}
            / (accelstat_device_memory_capacity_bytes > 2 * 2^30)
            > clamp_max(1 - 640 * 2^20 / accelstat_device_memory_capacity_bytes, 0.95)
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "The memory of {{ $labels.device }}{{ with $labels.partition }} {{ . }}{{ end }} on {{ $labels.instance }} is {{ $value | humanizePercentage }} full."
          description: "accelstat_process_memory_bytes shows who holds it."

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
