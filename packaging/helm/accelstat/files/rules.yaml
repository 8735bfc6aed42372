# Prometheus rules for accelstat. They expect the job "accelstat", and a scrape every 30 s or more
# often. docs/queries.md explains them.
#
# A new workload series shows 0 for --series.warmup (1m), and then its whole total. A window that
# begins during the warm-up would include work from before it. So while a series has a 0 in the last
# 5 minutes, its rate is taken over 6 minutes. If you raise the warm-up, raise each [6m] as much.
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
        expr: |
          sum without (partition) (
            rate(accelstat_workload_usage_seconds_total[6m])
              and min_over_time(accelstat_workload_usage_seconds_total[5m]) == 0
            or rate(accelstat_workload_usage_seconds_total[5m])
          )

      # A DPA's seconds are those of its threads, so they are a series of their own.
      - record: namespace:accelstat_busy_seconds:rate5m
        expr: |
          sum by (namespace) (workload:accelstat_busy_seconds:rate5m{engine!="dpa"})
          or label_replace(
            sum by (namespace) (workload:accelstat_busy_seconds:rate5m{engine="dpa"}),
            "engine", "dpa", "", ""
          )

      # Absent where the driver states no capacity.
      - record: engine:accelstat_busy:ratio_rate5m
        expr: engine:accelstat_busy_seconds:rate5m / (accelstat_engine_capacity > 0)

      # How busy a GPU's busiest engine is. An engine with no stated capacity counts as one engine.
      # Absent while no collector measures the GPU, so that it does not look idle.
      - record: device:accelstat_busy:ratio_rate5m
        expr: |
          (
            max without (engine) (
              engine:accelstat_busy:ratio_rate5m or engine:accelstat_busy_seconds:rate5m
            )
            or 0 * group without (collector) (accelstat_collector_up{collector=~"cuda|fdinfo|kfd|npu"} == 1)
          )
            and on (job, instance, device)
          accelstat_collector_up{collector=~"cuda|fdinfo|jobs|kfd|npu", device!="unknown"} == 1

      # A workload's use of a device that it holds or was given. It is 0 only where no usage means
      # no work: the device's collectors run, and they can tell whose its work is.
      - record: workload:accelstat_usage_seconds:rate5m
        expr: |
          sum without (engine) (
            rate(accelstat_workload_usage_seconds_total[6m])
              and min_over_time(accelstat_workload_usage_seconds_total[5m]) == 0
            or rate(accelstat_workload_usage_seconds_total[5m])
          ) > 0
          or
          (
            0 * sum without (engine) (rate(accelstat_workload_usage_seconds_total[5m]))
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
          workload:accelstat_usage_seconds:rate5m / ((
            rate(accelstat_workload_allocated_seconds_total[6m])
              and min_over_time(accelstat_workload_allocated_seconds_total[5m]) == 0
            or rate(accelstat_workload_allocated_seconds_total[5m])
          ) > 0)

      - record: workload:accelstat_energy_joules:rate5m
        expr: |
          rate(accelstat_workload_estimated_energy_joules_total[6m])
            and min_over_time(accelstat_workload_estimated_energy_joules_total[5m]) == 0
          or rate(accelstat_workload_estimated_energy_joules_total[5m])

      - record: namespace:accelstat_energy_joules:rate5m
        expr: sum by (namespace) (workload:accelstat_energy_joules:rate5m)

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
          summary: "Prometheus cannot scrape accelstat on {{ $labels.instance }}."
          description: "The Targets page of Prometheus shows the error. Check that the daemon is running."

      - alert: AccelstatCollectorDown
        expr: |
          accelstat_collector_up == 0
            unless ignoring (state)
          accelstat_collector_state{state=~"paused|stopped|stalled|unsupported"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.collector }} collector cannot read {{ $labels.device }} on {{ $labels.instance }}."
          description: "Work on this device is not being counted. Run `accelstat status` on that machine for the cause and the remedy."

      - alert: AccelstatCollectorStalled
        expr: accelstat_collector_state{state="stalled"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.collector }} collector is stuck in a call to {{ $labels.device }} on {{ $labels.instance }}."
          description: "Its counters have stopped rising. The device or its driver may have hung. Check the kernel log with `dmesg`."

      # A stop lasts through a restart of the daemon, so a few missed scrapes do not reset the timer.
      - alert: AccelstatForgottenStop
        expr: |
          group without (collector, state) (last_over_time(accelstat_collector_state{state="stopped"}[10m]) == 1)
        for: 4h
        labels: {severity: warning}
        annotations:
          summary: "A collector of {{ $labels.device }} on {{ $labels.instance }} has been stopped for over 4 hours."
          description: "A stopped collector counts nothing. On that machine, `accelstat status` shows who stopped it and why, and `accelstat start {{ $labels.device }}` starts it again."

      # A pause ends by itself, so it is given longer.
      - alert: AccelstatLongPause
        expr: |
          group without (collector, state) (last_over_time(accelstat_collector_state{state="paused"}[10m]) == 1)
        for: 12h
        labels: {severity: warning}
        annotations:
          summary: "A collector of {{ $labels.device }} on {{ $labels.instance }} has been paused for over 12 hours."
          description: "A paused collector counts nothing. On that machine, `accelstat status` shows who paused it and why. `accelstat start {{ $labels.device }}` ends a timed pause. A pause with a command ends when the command does."

      - alert: AccelstatDeviceGone
        expr: accelstat_device_present == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} has disappeared, or has lost its driver."
          description: "Check the kernel log with `dmesg`. If the device was removed on purpose, run `accelstat stop {{ $labels.device }}` on that machine."

      - alert: AccelstatUncorrectedError
        expr: increase(accelstat_device_faults_total{kind="ecc_uncorrected"}[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} has had an uncorrected memory error."
          description: "Programs that ran on this GPU may have wrong results. Move its workloads elsewhere, and reset the GPU."

      # By NVIDIA's catalog of Xids: memory, NVLink, the bus and the GPU's own processors. Most other
      # codes are programs' mistakes.
      - alert: AccelstatHardwareXid
        expr: increase(accelstat_device_faults_total{kind="xid", code=~"48|62|64|74|79|95|119|120|140"}[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} has reported Xid {{ $labels.code }}."
          description: "This code means a fault in the GPU, and not in a program. The kernel log (`dmesg`) has the details."

      - alert: AccelstatThermalThrottling
        expr: rate(accelstat_device_throttled_seconds_total{reason="thermal"}[5m]) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} is slowed by heat {{ $value | humanizePercentage }} of the time."
          description: "Check the GPU's cooling."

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
          summary: "Process {{ $labels.process_name }} ({{ $labels.process_id }}) keeps {{ $labels.device }} on {{ $labels.instance }} busy, but finishes no kernel."
          description: "An NCCL or RCCL operation may be waiting for a peer that has failed. Run `accelstat top` on that machine to see the process's pod or Slurm job."

      - alert: AccelstatIdleAllocation
        expr: workload:accelstat_allocation_used:ratio_rate5m{unit!="overflow"} == 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ with $labels.pod }}Pod {{ $labels.namespace }}/{{ . }}{{ else }}{{ with $labels.slurm_job_id }}Slurm job {{ . }}{{ else }}{{ or $labels.unit $labels.container }}{{ end }}{{ end }} has reserved {{ $labels.device }} on {{ $labels.instance }}, and has not used it for an hour."
          description: "The scheduler cannot give the reserved GPU to anyone else. Ask the owner whether it is still needed."

      # A program that has only opened a GPU holds a few MiB of it.
      - alert: AccelstatIdleHolder
        expr: |
          workload:accelstat_usage_seconds:rate5m{unit!~"unattributed|overflow"} == 0
            and sum without (memory) (accelstat_workload_memory_bytes) > 64 * 2^20
            unless workload:accelstat_allocation_used:ratio_rate5m
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ with $labels.pod }}Pod {{ $labels.namespace }}/{{ . }}{{ else }}{{ with $labels.slurm_job_id }}Slurm job {{ . }}{{ else }}{{ or $labels.unit $labels.container }}{{ end }}{{ end }} holds memory on {{ $labels.device }} on {{ $labels.instance }}, and has not used the GPU for an hour."
          description: "Run `accelstat top` on that machine to see the processes that hold the memory."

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
          description: "Query accelstat_workload_memory_bytes or accelstat_process_memory_bytes to see who holds the memory."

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
          summary: "Use of {{ $labels.device }} on {{ $labels.instance }} is not measured, so nobody is billed for it."
          description: "The driver does not report busy time for each process. Run `accelstat doctor` on that machine for the cause."

      # The ids on a DPA are no pids, and Intel's NPU names no process.
      - alert: AccelstatUnattributed
        expr: |
          sum by (job, instance, device) (
            workload:accelstat_busy_seconds:rate5m{unit="unattributed", engine!~"dpa|npu"}
          ) > 0.05 > 0.25 * sum by (job, instance, device) (workload:accelstat_busy_seconds:rate5m)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Over a quarter of the work on {{ $labels.device }} on {{ $labels.instance }} has no known owner."
          description: "This work is billed to `unattributed`. Run `accelstat doctor` on that machine to check the usual causes."

      - alert: AccelstatProbeYielded
        expr: increase(accelstat_probe_errors_total{reason=~"yielded|untimed"}[15m]) > 0
        labels: {severity: info}
        annotations:
          summary: "A probe on {{ $labels.instance }} has stopped counting kernels ({{ $labels.reason }})."
          description: "One process has no more kernel metrics, and accelstat's log names it. Billing is not affected."

      - alert: AccelstatLosses
        expr: increase(accelstat_collector_losses_total[15m]) > 0
        labels: {severity: info}
        annotations:
          summary: "The {{ $labels.collector }} collector missed some work on {{ $labels.device }} on {{ $labels.instance }} ({{ $labels.reason }})."
          description: "The totals of this device are too low. The manual's reference page explains each reason."

      - alert: AccelstatOverflow
        expr: increase(accelstat_series_refusals_total{level=~"workload|process"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} has reached the series limit, so a new {{ $labels.level }} has no series of its own."
          description: "Its work is counted under `overflow`. Raise --series.limit, or export fewer series with --series.finest-level."

      - alert: AccelstatReloadFailed
        expr: accelstat_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "accelstat on {{ $labels.instance }} rejected its new settings or certificates."
          description: "It still uses the old settings, and may fail at its next restart. Its log names the file and the line."
