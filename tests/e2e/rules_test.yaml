# promtool test rules tests/e2e/rules_test.yaml
rule_files: [../../packaging/helm/accelstat/files/rules.yaml]
evaluation_interval: 1m

tests:
  - name: instructions per cycle are absent while idle
    interval: 1m
    input_series:
      - series: 'accelstat_device_instructions_total{job="accelstat", instance="a", device="busy"}'
        values: 0+300x10
      - series: 'accelstat_device_cycles_total{job="accelstat", instance="a", device="busy"}'
        values: 0+600x10
      - series: 'accelstat_device_instructions_total{job="accelstat", instance="a", device="idle"}'
        values: 5x10
      - series: 'accelstat_device_cycles_total{job="accelstat", instance="a", device="idle"}'
        values: 5x10
      - series: 'accelstat_workload_instructions_total{job="accelstat", instance="a", pod="p"}'
        values: 0+1200x10
      - series: 'accelstat_workload_cycles_total{job="accelstat", instance="a", pod="p"}'
        values: 0+600x10
    promql_expr_test:
      - expr: sum by (device) (engine:accelstat_instructions_per_cycle:ratio_rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{device="busy"}', value: 0.5}
      - expr: sum by (pod) (workload:accelstat_instructions_per_cycle:ratio_rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{pod="p"}', value: 2}

  - name: busy share is over the capacity, where there is one
    interval: 1m
    input_series:
      - series: 'accelstat_device_usage_seconds_total{job="accelstat", instance="a", device="0", engine="video"}'
        values: 0+60x10
      - series: 'accelstat_engine_capacity{job="accelstat", instance="a", device="0", engine="video"}'
        values: 2x10
      - series: 'accelstat_device_usage_seconds_total{job="accelstat", instance="a", device="1", engine="copy"}'
        values: 0+15x10
      - series: 'accelstat_engine_capacity{job="accelstat", instance="a", device="1", engine="copy"}'
        values: 1x10
      - series: 'accelstat_device_usage_seconds_total{job="accelstat", instance="a", device="2", engine="dpa"}'
        values: 0+600x10
      - series: 'accelstat_device_usage_seconds_total{job="accelstat", instance="a", device="mig", engine="cuda", partition="gi1"}'
        values: 0+15x10
      - series: 'accelstat_device_usage_seconds_total{job="accelstat", instance="a", device="mig", engine="cuda", partition="gi2"}'
        values: 0+30x10
      - series: 'accelstat_engine_capacity{job="accelstat", instance="a", device="mig", engine="cuda"}'
        values: 1x10
    promql_expr_test:
      - expr: sum by (device) (engine:accelstat_busy:ratio_rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{device="0"}', value: 0.5}
          - {labels: '{device="1"}', value: 0.25}
          - {labels: '{device="mig"}', value: 0.75}

  - name: the released chargeback query gets exact seconds or else estimated ones, never both
    interval: 1m
    input_series:
      # Both, under one engine's name and under two.
      - series: 'accelstat_measurement_info{job="accelstat", instance="a", device="0", engine="render", collector="fdinfo", quantity="busy_seconds"}'
        values: 1x10
      - series: 'accelstat_measurement_info{job="accelstat", instance="a", device="0", engine="render", collector="jobs", quantity="executions"}'
        values: 1x10
      - series: 'accelstat_measurement_info{job="accelstat", instance="a", device="0", engine="jpeg_dec", collector="jobs", quantity="executions"}'
        values: 1x10
      - series: 'accelstat_workload_busy_seconds_total{job="accelstat", instance="a", device="0", engine="render", namespace="both"}'
        values: 0+30x10
      - series: 'accelstat_workload_estimated_busy_seconds_total{job="accelstat", instance="a", device="0", engine="render", namespace="both"}'
        values: 0+45x10
      - series: 'accelstat_workload_busy_seconds_total{job="accelstat", instance="a", device="0", engine="jpeg", namespace="both"}'
        values: 0+30x10
      - series: 'accelstat_workload_estimated_busy_seconds_total{job="accelstat", instance="a", device="0", engine="jpeg_dec", namespace="both"}'
        values: 0+45x10
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="0", collector="fdinfo"}'
        values: 1x10
      # Jobs of a GPU that cannot be told.
      - series: 'accelstat_measurement_info{job="accelstat", instance="a", device="unknown", engine="render", collector="jobs", quantity="executions"}'
        values: 1x10
      - series: 'accelstat_workload_busy_seconds_total{job="accelstat", instance="a", device="0", engine="render", namespace="twins"}'
        values: 0+15x10
      - series: 'accelstat_workload_estimated_busy_seconds_total{job="accelstat", instance="a", device="unknown", engine="render", namespace="twins"}'
        values: 0+45x10
      # A GPU with no times in fdinfo.
      - series: 'accelstat_measurement_info{job="accelstat", instance="a", device="1", engine="render", collector="jobs", quantity="executions"}'
        values: 1x10
      - series: 'accelstat_workload_estimated_busy_seconds_total{job="accelstat", instance="a", device="1", engine="render", namespace="estimated"}'
        values: 0+45x10
    promql_expr_test:
      - expr: &released_chargeback >-
          sum by (namespace) (
            rate(accelstat_workload_busy_seconds_total{engine!~"cuda|shader"}[5m])
            or rate(accelstat_workload_estimated_busy_seconds_total[5m])
              unless on (job, instance, device, engine)
            max_over_time(engine:accelstat_timed_exactly:info[5m]))
        eval_time: 10m
        exp_samples:
          - {labels: '{namespace="both"}', value: 1}
          - {labels: '{namespace="twins"}', value: 0.25}
          - {labels: '{namespace="estimated"}', value: 0.75}

  - name: jobs of an unknown GPU count where nothing is exact
    interval: 1m
    input_series:
      - series: 'accelstat_measurement_info{job="accelstat", instance="a", device="intel", collector="fdinfo", quantity="busy_seconds"}'
        values: 1x10
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="intel", collector="fdinfo"}'
        values: 1x10
      - series: 'accelstat_device_info{job="accelstat", instance="a", device="intel", vendor="intel"}'
        values: 1x10
      - series: 'accelstat_measurement_info{job="accelstat", instance="a", device="stopped", collector="fdinfo", quantity="busy_seconds"}'
        values: 1x10
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="stopped", collector="fdinfo"}'
        values: 0x10
      - series: 'accelstat_measurement_info{job="accelstat", instance="a", device="unknown", engine="render", collector="jobs", quantity="executions"}'
        values: 1x10
      - series: 'accelstat_workload_estimated_busy_seconds_total{job="accelstat", instance="a", device="unknown", engine="render", namespace="n"}'
        values: 0+45x10
    promql_expr_test:
      - expr: *released_chargeback
        eval_time: 10m
        exp_samples:
          - {labels: '{namespace="n"}', value: 0.75}

  - name: a collector that is down or stalled alerts, and one that was asked to rest does not
    interval: 1m
    input_series:
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="running"}'
        values: 1x20
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="running", state="running"}'
        values: 1x20
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="failed"}'
        values: 0x20
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="failed", state="failed"}'
        values: 1x20
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="denied"}'
        values: 0x20
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="denied", state="denied"}'
        values: 1x20
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="paused"}'
        values: 0x20
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="paused", state="paused"}'
        values: 1x20
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="stopped"}'
        values: 0x20
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="stopped", state="stopped"}'
        values: 1x20
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="unsupported"}'
        values: 0x20
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="unsupported", state="unsupported"}'
        values: 1x20
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="stalled"}'
        values: 0x20
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="stalled", state="stalled"}'
        values: 1x20
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="failed", state="paused"}'
        values: 0x20
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="running", state="stalled"}'
        values: 0x20
    promql_expr_test:
      - expr: count by (device) (ALERTS{alertname="AccelstatCollectorDown", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (device) (ALERTS{alertname="AccelstatCollectorDown", alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - {labels: '{device="failed"}', value: 1}
          - {labels: '{device="denied"}', value: 1}
      - expr: count by (device) (ALERTS{alertname="AccelstatCollectorStalled", alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (device) (ALERTS{alertname="AccelstatCollectorStalled", alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{device="stalled"}', value: 1}

  - name: losses and overflow alert while they are recent, and refused threads never
    interval: 1m
    input_series:
      - series: 'accelstat_collector_losses_total{job="accelstat", instance="a", reason="events"}'
        values: 0x4 7x30
      - series: 'accelstat_collector_losses_total{job="accelstat", instance="a", reason="queue"}'
        values: 3x35
      - series: 'accelstat_series_refusals_total{job="accelstat", instance="a", level="process"}'
        values: 0x4 7x30
      - series: 'accelstat_series_refusals_total{job="accelstat", instance="a", level="thread"}'
        values: 0+9x35
    promql_expr_test:
      - expr: count by (reason) (ALERTS{alertname="AccelstatLosses", alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{reason="events"}', value: 1}
      - expr: count by (reason) (ALERTS{alertname="AccelstatLosses", alertstate="firing"})
        eval_time: 25m
        exp_samples: []
      - expr: count by (level) (ALERTS{alertname="AccelstatOverflow", alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{level="process"}', value: 1}
      - expr: count by (level) (ALERTS{alertname="AccelstatOverflow", alertstate="firing"})
        eval_time: 25m
        exp_samples: []

  - name: a workload is billed by the driver, whether its probe lies, overlaps or is silent
    interval: 1m
    input_series:
      - series: 'accelstat_workload_busy_seconds_total{job="accelstat", instance="a", device="0", engine="cuda", namespace="silent"}'
        values: 30x10
      - series: 'accelstat_workload_estimated_busy_seconds_total{job="accelstat", instance="a", device="0", engine="cuda", namespace="silent"}'
        values: 0+30x10
      - series: 'accelstat_workload_busy_seconds_total{job="accelstat", instance="a", device="0", engine="shader", namespace="overlaps"}'
        values: 0+144x10
      - series: 'accelstat_workload_estimated_busy_seconds_total{job="accelstat", instance="a", device="0", engine="shader", namespace="overlaps"}'
        values: 0+30x10
      - series: 'accelstat_workload_busy_seconds_total{job="accelstat", instance="a", device="mig", engine="cuda", namespace="lies"}'
        values: 0+6000x10
    promql_expr_test:
      - expr: *released_chargeback
        eval_time: 10m
        exp_samples:
          - {labels: '{namespace="silent"}', value: 0.5}
          - {labels: '{namespace="overlaps"}', value: 0.5}

  - name: a device that nothing times alerts, and one with a second source does not
    interval: 1m
    input_series:
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="mig", collector="cuda", state="unsupported"}'
        values: 1x20
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="old", collector="fdinfo", state="unsupported"}'
        values: 1x20
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="npu", collector="fdinfo", state="unsupported"}'
        values: 1x20
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="display", collector="fdinfo", state="unsupported"}'
        values: 1x20
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="card", collector="dpa", state="unsupported"}'
        values: 1x20
      - series: 'accelstat_measurement_info{job="accelstat", instance="a", device="mig", collector="cuda", quantity="busy_seconds"}'
        values: 1x20
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="mig", collector="cuda"}'
        values: 0x20
      - series: 'accelstat_measurement_info{job="accelstat", instance="a", device="old", collector="jobs", quantity="executions"}'
        values: 1x20
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="old", collector="jobs"}'
        values: 1x20
      - series: 'accelstat_measurement_info{job="accelstat", instance="a", device="npu", collector="npu", quantity="busy_seconds"}'
        values: 1x20
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="npu", collector="npu"}'
        values: 1x20
      - series: 'accelstat_device_info{job="accelstat", instance="a", device="display", driver="virtio_gpu"}'
        values: 1x20
      - series: 'accelstat_device_info{job="accelstat", instance="a", device="old", driver="i915"}'
        values: 1x20
      - series: 'accelstat_device_info{job="accelstat", instance="a", device="idle", driver="nouveau"}'
        values: 1x20
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="idle", collector="fdinfo", state="unsupported"}'
        values: 1x20
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="idle", collector="jobs"}'
        values: 1x20
    promql_expr_test:
      - expr: count by (device) (ALERTS{alertname="AccelstatDeviceUnmeasured", alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - {labels: '{device="mig"}', value: 1}
          - {labels: '{device="old"}', value: 1}

  - name: much work with no owner alerts, and a small share or an idle GPU does not
    interval: 1m
    input_series:
      - series: 'accelstat_workload_usage_seconds_total{job="accelstat", instance="a", device="much", engine="cuda", unit="unattributed"}'
        values: 0+20x40
      - series: 'accelstat_workload_usage_seconds_total{job="accelstat", instance="a", device="much", engine="cuda", unit="a.service"}'
        values: 0+30x40
      - series: 'accelstat_workload_usage_seconds_total{job="accelstat", instance="a", device="little", engine="cuda", unit="unattributed"}'
        values: 0+6x40
      - series: 'accelstat_workload_usage_seconds_total{job="accelstat", instance="a", device="little", engine="cuda", unit="a.service"}'
        values: 0+50x40
      - series: 'accelstat_workload_usage_seconds_total{job="accelstat", instance="a", device="idle", engine="cuda", unit="unattributed"}'
        values: 0+1x40
      - series: 'accelstat_workload_usage_seconds_total{job="accelstat", instance="a", device="card", engine="dpa", unit="unattributed"}'
        values: 0+60x40
      - series: 'accelstat_workload_usage_seconds_total{job="accelstat", instance="a", device="npu", engine="npu", unit="unattributed"}'
        values: 0+60x40
    promql_expr_test:
      - expr: count by (device) (ALERTS{alertname="AccelstatUnattributed", alertstate="firing"})
        eval_time: 25m
        exp_samples: []
      - expr: count by (device) (ALERTS{alertname="AccelstatUnattributed", alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{device="much"}', value: 1}

  - name: a probe that has yielded alerts for a while
    interval: 1m
    input_series:
      - series: 'accelstat_probe_errors_total{job="accelstat", instance="a", reason="yielded"}'
        values: 0x4 1x30
      - series: 'accelstat_probe_errors_total{job="accelstat", instance="a", reason="bytes"}'
        values: 0x4 1x30
    promql_expr_test:
      - expr: count by (reason) (ALERTS{alertname="AccelstatProbeYielded", alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{reason="yielded"}', value: 1}
      - expr: count by (reason) (ALERTS{alertname="AccelstatProbeYielded", alertstate="firing"})
        eval_time: 25m
        exp_samples: []

  - name: a refused reload and a dead daemon alert
    interval: 1m
    input_series:
      - series: 'accelstat_config_last_reload_successful{job="accelstat", instance="a"}'
        values: 1 0x10 1x10
      - series: 'up{job="accelstat", instance="a"}'
        values: 0x20
      - series: 'up{job="other"}'
        values: 0x20
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="AccelstatReloadFailed", alertstate="firing"})
        eval_time: 3m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="AccelstatReloadFailed", alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{job="accelstat"}', value: 1}
      - expr: count by (job) (ALERTS{alertname="AccelstatReloadFailed", alertstate="firing"})
        eval_time: 15m
        exp_samples: []
    alert_rule_test:
      - alertname: AccelstatDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: accelstat, instance: a, severity: warning}
            exp_annotations:
              summary: Prometheus cannot scrape accelstat on a.
              description: The Targets page of Prometheus shows the error. Check that the daemon is running.

  - name: an allocation or a holder is idle only where its work would have been seen
    interval: 1m
    input_series:
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="0", collector="cuda"}'
        values: 1x80
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="a100", collector="cuda"}'
        values: 0x80
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="hidden", collector="cuda"}'
        values: 1x80
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="mig", collector="cuda"}'
        values: 1x80
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="amd", collector="fdinfo"}'
        values: 1x80
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="amd", collector="kfd"}'
        values: 0x80
      - series: 'accelstat_workload_allocated_seconds_total{job="accelstat", instance="a", device="0", pod="busy"}'
        values: 0+30x80
      - series: 'accelstat_workload_allocated_seconds_total{job="accelstat", instance="a", device="0", pod="never-opens"}'
        values: 0+15x80
      - series: 'accelstat_workload_allocated_seconds_total{job="accelstat", instance="a", device="0", pod="idle"}'
        values: 0+15x80
      - series: 'accelstat_workload_allocated_seconds_total{job="accelstat", instance="a", device="a100", partition="gi1", pod="unmeasured"}'
        values: 0+8x80
      - series: 'accelstat_workload_allocated_seconds_total{job="accelstat", instance="a", device="hidden", pod="unnamed"}'
        values: 0+60x80
      - series: 'accelstat_workload_allocated_seconds_total{job="accelstat", instance="a", device="amd", pod="rocm"}'
        values: 0+60x80
      - series: 'accelstat_workload_allocated_seconds_total{job="accelstat", instance="a", device="mig", partition="gi1", pod="idle-instance"}'
        values: 0+15x80
      - series: 'accelstat_workload_allocated_seconds_total{job="accelstat", instance="a", device="mig", partition="gi2", pod="shares-an-instance"}'
        values: 0+15x80
      - series: 'accelstat_workload_allocated_seconds_total{job="accelstat", instance="a", device="hidden", pod="named"}'
        values: 0+60x80
      - series: 'accelstat_workload_usage_seconds_total{job="accelstat", instance="a", device="hidden", engine="cuda", pod="named"}'
        values: 0+15x80
      - series: 'accelstat_workload_allocated_seconds_total{job="accelstat", instance="a", device="0", pod="ended"}'
        values: 900x80
      - series: 'accelstat_workload_usage_seconds_total{job="accelstat", instance="a", device="0", engine="cuda", pod="busy"}'
        values: 0+12x80
      - series: 'accelstat_workload_usage_seconds_total{job="accelstat", instance="a", device="0", engine="video", pod="busy"}'
        values: 0+3x80
      - series: 'accelstat_workload_usage_seconds_total{job="accelstat", instance="a", device="0", engine="cuda", pod="idle"}'
        values: 7x80
      - series: 'accelstat_workload_usage_seconds_total{job="accelstat", instance="a", device="hidden", engine="cuda", unit="unattributed"}'
        values: 0+60x80
      - series: 'accelstat_workload_usage_seconds_total{job="accelstat", instance="a", device="mig", engine="cuda", partition="gi2", unit="unattributed"}'
        values: 0+6x80
      - series: 'accelstat_workload_usage_seconds_total{job="accelstat", instance="a", device="0", engine="cuda", unit="works.service"}'
        values: 0+1x80
      - series: 'accelstat_workload_held_seconds_total{job="accelstat", instance="a", device="0", pod="idle"}'
        values: 0+60x80
      - series: 'accelstat_workload_memory_bytes{job="accelstat", instance="a", device="0", memory="device", pod="idle"}'
        values: 1073741824x80
      - series: 'accelstat_workload_held_seconds_total{job="accelstat", instance="a", device="0", unit="squats.service"}'
        values: 0+60x80
      - series: 'accelstat_workload_memory_bytes{job="accelstat", instance="a", device="0", memory="device", unit="squats.service"}'
        values: 1073741824x80
      - series: 'accelstat_workload_held_seconds_total{job="accelstat", instance="a", device="0", unit="works.service"}'
        values: 0+60x80
      - series: 'accelstat_workload_memory_bytes{job="accelstat", instance="a", device="0", memory="device", unit="works.service"}'
        values: 1073741824x80
      - series: 'accelstat_workload_held_seconds_total{job="accelstat", instance="a", device="0", unit="monitor.service"}'
        values: 0+60x80
      - series: 'accelstat_workload_memory_bytes{job="accelstat", instance="a", device="0", memory="device", unit="monitor.service"}'
        values: 2097152x80
    promql_expr_test:
      - expr: sum by (pod) (workload:accelstat_allocation_used:ratio_rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{pod="busy"}', value: 0.5}
          - {labels: '{pod="named"}', value: 0.25}
          - {labels: '{pod="never-opens"}', value: 0}
          - {labels: '{pod="idle"}', value: 0}
          - {labels: '{pod="idle-instance"}', value: 0}
      - expr: count by (pod) (ALERTS{alertname="AccelstatIdleAllocation", alertstate="firing"})
        eval_time: 55m
        exp_samples: []
      - expr: count by (pod) (ALERTS{alertname="AccelstatIdleAllocation", alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - {labels: '{pod="never-opens"}', value: 1}
          - {labels: '{pod="idle"}', value: 1}
          - {labels: '{pod="idle-instance"}', value: 1}
      - expr: count by (unit) (ALERTS{alertname="AccelstatIdleHolder", alertstate="firing"})
        eval_time: 55m
        exp_samples: []
      - expr: count by (unit) (ALERTS{alertname="AccelstatIdleHolder", alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - {labels: '{unit="squats.service"}', value: 1}

  - name: full memory alerts, and so does a GPU that has gone
    interval: 1m
    input_series:
      - series: 'accelstat_device_memory_bytes{job="accelstat", instance="a", device="full", memory="device", partition="gi2"}'
        values: 41875931136x20
      - series: 'accelstat_device_memory_capacity_bytes{job="accelstat", instance="a", device="full", memory="device", partition="gi2"}'
        values: 42949672960x20
      - series: 'accelstat_device_memory_bytes{job="accelstat", instance="a", device="roomy", memory="device"}'
        values: 38654705664x20
      - series: 'accelstat_device_memory_capacity_bytes{job="accelstat", instance="a", device="roomy", memory="device"}'
        values: 42949672960x20
      - series: 'accelstat_device_memory_bytes{job="accelstat", instance="a", device="integrated", memory="device"}'
        values: 536870912x20
      - series: 'accelstat_device_memory_capacity_bytes{job="accelstat", instance="a", device="integrated", memory="device"}'
        values: 536870912x20
      - series: 'accelstat_device_memory_bytes{job="accelstat", instance="a", device="integrated", memory="host"}'
        values: 8589934592x20
      - series: 'accelstat_device_memory_capacity_bytes{job="accelstat", instance="a", device="integrated", memory="host"}'
        values: 8589934592x20
      - series: 'accelstat_device_memory_bytes{job="accelstat", instance="a", device="small", memory="device"}'
        values: _x6 8100000000x14
      - series: 'accelstat_device_memory_capacity_bytes{job="accelstat", instance="a", device="small", memory="device"}'
        values: 8589934592x20
      - series: 'accelstat_device_present{job="accelstat", instance="a", device="gone"}'
        values: 1 0x20
      - series: 'accelstat_device_present{job="accelstat", instance="a", device="reset"}'
        values: 1 0 0 1x18
    promql_expr_test:
      - expr: count by (device) (ALERTS{alertname="AccelstatMemoryNearlyFull", alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{device="full"}', value: 1}
          - {labels: '{device="small"}', value: 1}
      - expr: count by (device) (ALERTS{alertname="AccelstatDeviceGone", alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (device) (ALERTS{alertname="AccelstatDeviceGone", alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{device="gone"}', value: 1}
    alert_rule_test:
      - alertname: AccelstatMemoryNearlyFull
        eval_time: 6m
        exp_alerts:
          - exp_labels:
              {job: accelstat, instance: a, device: full, memory: device, partition: gi2, severity: info}
            exp_annotations:
              summary: The memory of full gi2 on a is 97.5% full.
              description: Query accelstat_workload_memory_bytes or accelstat_process_memory_bytes to see who holds the memory.

  - name: the first fault alerts, and so does lasting heat
    interval: 1m
    input_series:
      - series: 'accelstat_device_faults_total{job="accelstat", device="sick", kind="ecc_uncorrected"}'
        values: 0x4 1x25
      - series: 'accelstat_device_faults_total{job="accelstat", device="old", kind="ecc_corrected"}'
        values: 0+5x30
      - series: 'accelstat_device_faults_total{job="accelstat", device="lost", kind="xid", code="79"}'
        values: _x4 0 1x25
      - series: 'accelstat_device_faults_total{job="accelstat", device="misused", kind="xid", code="13"}'
        values: _x4 0 1x25
      - series: 'accelstat_device_throttled_seconds_total{job="accelstat", device="hot", reason="thermal"}'
        values: 0+30x30
      - series: 'accelstat_device_throttled_seconds_total{job="accelstat", device="brief", reason="thermal"}'
        values: 0+60x5 300x25
      - series: 'accelstat_device_throttled_seconds_total{job="accelstat", device="capped", reason="power"}'
        values: 0+60x30
    promql_expr_test:
      - expr: count by (device) (ALERTS{alertname="AccelstatUncorrectedError", alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{device="sick"}', value: 1}
      - expr: count by (device) (ALERTS{alertname="AccelstatHardwareXid", alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{device="lost"}', value: 1}
      - expr: count by (device) (ALERTS{alertname="AccelstatThermalThrottling", alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{device="hot"}', value: 1}

  - name: a busy process that finishes no kernel is stuck, unless nothing counts its kernels
    interval: 1m
    input_series:
      - series: 'accelstat_process_estimated_busy_seconds_total{job="accelstat", instance="a", device="g", engine="shader", process_id="1"}'
        values: 0+60x30
      - series: 'accelstat_process_executions_total{job="accelstat", instance="a", device="g", engine="shader", process_id="1"}'
        values: 0+9x3 27x27
      - series: 'accelstat_process_estimated_busy_seconds_total{job="accelstat", instance="a", device="g", engine="shader", process_id="2"}'
        values: 0+60x30
      - series: 'accelstat_process_executions_total{job="accelstat", instance="a", device="g", engine="shader", process_id="2"}'
        values: 0+9x30
      - series: 'accelstat_process_estimated_busy_seconds_total{job="accelstat", instance="a", device="g", engine="shader", process_id="3"}'
        values: 5x30
      - series: 'accelstat_process_executions_total{job="accelstat", instance="a", device="g", engine="shader", process_id="3"}'
        values: 9x30
      - series: 'accelstat_process_estimated_busy_seconds_total{job="accelstat", instance="a", device="g", engine="shader", process_id="4"}'
        values: 0+60x30
      - series: 'accelstat_process_estimated_busy_seconds_total{job="accelstat", instance="yielded", device="g", engine="shader", process_id="5"}'
        values: 0+60x30
      - series: 'accelstat_process_executions_total{job="accelstat", instance="yielded", device="g", engine="shader", process_id="5"}'
        values: 9x30
      - series: 'accelstat_process_estimated_busy_seconds_total{job="accelstat", instance="stopped", device="g", engine="shader", process_id="6"}'
        values: 0+60x30
      - series: 'accelstat_process_executions_total{job="accelstat", instance="stopped", device="g", engine="shader", process_id="6"}'
        values: 9x30
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="g", collector="sqtt"}'
        values: 1x30
      - series: 'accelstat_collector_up{job="accelstat", instance="yielded", device="g", collector="sqtt"}'
        values: 1x30
      - series: 'accelstat_collector_up{job="accelstat", instance="stopped", device="g", collector="sqtt"}'
        values: 0x30
      - series: 'accelstat_probe_errors_total{job="accelstat", instance="yielded", reason="yielded"}'
        values: 0 1x30
    promql_expr_test:
      - expr: count by (process_id) (ALERTS{alertname="AccelstatStuckKernel", alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count by (process_id) (ALERTS{alertname="AccelstatStuckKernel", alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{process_id="1"}', value: 1}

  - name: the share of collectives is 0 with none, and absent with no names
    interval: 1m
    input_series:
      - series: 'accelstat_kernel_busy_seconds_total{job="accelstat", pod="train", kernel="ncclDevKernel_Generic_1"}'
        values: 0+15x10
      - series: 'accelstat_kernel_busy_seconds_total{job="accelstat", pod="train", kernel="gemm"}'
        values: 0+45x10
      - series: 'accelstat_kernel_busy_seconds_total{job="accelstat", pod="serve", kernel="gemm"}'
        values: 0+60x10
      - series: 'accelstat_kernel_busy_seconds_total{job="accelstat", pod="old", kernel="unnamed"}'
        values: 0+60x10
    promql_expr_test:
      - expr: sum by (pod) (workload:accelstat_collective_seconds:ratio_rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{pod="train"}', value: 0.25}
          - {labels: '{pod="serve"}', value: 0}

  # The workload is 90% busy and draws 300 W from time 0. Its series show 0 for the first minute.
  - name: the warm-up does not make a rate overshoot
    interval: 10s
    input_series:
      - series: 'accelstat_workload_usage_seconds_total{job="accelstat", instance="a", device="0", namespace="n", pod="p", engine="cuda"}'
        values: 0x6 63+9x90
      - series: 'accelstat_workload_allocated_seconds_total{job="accelstat", instance="a", device="0", namespace="n", pod="p"}'
        values: 0x6 70+10x90
      - series: 'accelstat_workload_estimated_energy_joules_total{job="accelstat", instance="a", device="0", namespace="n", pod="p"}'
        values: 0x6 21000+3000x90
    promql_expr_test:
      # A plain rate does overshoot.
      - expr: round(sum(rate(accelstat_workload_usage_seconds_total[5m])), 0.01)
        eval_time: 5m50s
        exp_samples:
          - {labels: '{}', value: 1.05}
      - expr: round(sum(max_over_time(workload:accelstat_busy_seconds:rate5m[15m])), 0.001)
        eval_time: 15m
        exp_samples:
          - {labels: '{}', value: 0.9}
      - expr: round(sum(max_over_time(workload:accelstat_usage_seconds:rate5m[15m])), 0.001)
        eval_time: 15m
        exp_samples:
          - {labels: '{}', value: 0.9}
      - expr: round(sum(max_over_time(namespace:accelstat_busy_seconds:rate5m[15m])), 0.001)
        eval_time: 15m
        exp_samples:
          - {labels: '{}', value: 0.9}
      - expr: round(sum(max_over_time(workload:accelstat_allocation_used:ratio_rate5m[15m])), 0.001)
        eval_time: 15m
        exp_samples:
          - {labels: '{}', value: 0.9}
      - expr: round(sum(max_over_time(namespace:accelstat_energy_joules:rate5m[15m])), 0.001)
        eval_time: 15m
        exp_samples:
          - {labels: '{}', value: 300}
      # The last window that begins in the warm-up, and the first that does not.
      - expr: round(sum(workload:accelstat_busy_seconds:rate5m), 0.001)
        eval_time: 6m
        exp_samples:
          - {labels: '{}', value: 0.9}
      - expr: round(sum(workload:accelstat_busy_seconds:rate5m), 0.001)
        eval_time: 7m
        exp_samples:
          - {labels: '{}', value: 0.9}
      - expr: round(sum(workload:accelstat_allocation_used:ratio_rate5m), 0.001)
        eval_time: 3m
        exp_samples:
          - {labels: '{}', value: 0.9}

  - name: nor does the warm-up after a restart of the daemon
    interval: 10s
    input_series:
      - series: 'accelstat_workload_usage_seconds_total{job="accelstat", instance="a", device="0", namespace="n", pod="p", engine="cuda"}'
        values: 900+9x59 0x6 63+9x90
    promql_expr_test:
      - expr: round(sum(max_over_time(workload:accelstat_busy_seconds:rate5m[15m])), 0.001)
        eval_time: 24m
        exp_samples:
          - {labels: '{}', value: 0.9}

  - name: a namespace's DPA time is not added to its GPU time
    interval: 1m
    input_series:
      - series: 'accelstat_workload_usage_seconds_total{job="accelstat", instance="a", device="0", engine="cuda", namespace="n"}'
        values: 30+30x10
      - series: 'accelstat_workload_usage_seconds_total{job="accelstat", instance="a", device="1", engine="dpa", namespace="n"}'
        values: 420+420x10
    promql_expr_test:
      - expr: round(sum by (namespace, engine) (namespace:accelstat_busy_seconds:rate5m), 0.001)
        eval_time: 10m
        exp_samples:
          - {labels: '{namespace="n"}', value: 0.5}
          - {labels: '{namespace="n", engine="dpa"}', value: 7}

  - name: a GPU is as busy as its busiest engine, and one that is not measured is not idle
    interval: 1m
    input_series:
      - series: 'accelstat_device_usage_seconds_total{job="accelstat", instance="a", device="busy", engine="video"}'
        values: 0+60x10
      - series: 'accelstat_engine_capacity{job="accelstat", instance="a", device="busy", engine="video"}'
        values: 4x10
      - series: 'accelstat_device_usage_seconds_total{job="accelstat", instance="a", device="busy", engine="render"}'
        values: 0+30x10
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="busy", collector="fdinfo"}'
        values: 1x10
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="unused", collector="fdinfo"}'
        values: 1x10
      - series: 'accelstat_device_usage_seconds_total{job="accelstat", instance="a", device="stopped", engine="cuda"}'
        values: 7x10
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="stopped", collector="cuda"}'
        values: 0x10
      - series: 'accelstat_device_usage_seconds_total{job="accelstat", instance="a", device="card", engine="dpa"}'
        values: 0+420x10
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="card", collector="dpa"}'
        values: 1x10
    promql_expr_test:
      - expr: sum by (device) (device:accelstat_busy:ratio_rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{device="busy"}', value: 0.5}
          - {labels: '{device="unused"}', value: 0}

  - name: a forgotten stop and a very long pause alert once for each device
    interval: 1m
    input_series:
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="forgotten", collector="cuda", state="stopped"}'
        values: 1x730
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="forgotten", collector="allocations", state="stopped"}'
        values: 1x730
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="restarted", collector="cuda", state="stopped"}'
        values: 1x100 stale _x3 1x630
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="started", collector="cuda", state="stopped"}'
        values: 1x200 0x530
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="paused", collector="cuda", state="paused"}'
        values: 1x730
      - series: 'accelstat_collector_state{job="accelstat", instance="a", device="profiled", collector="cuda", state="paused"}'
        values: 1x400 0 1x330
    promql_expr_test:
      - expr: count by (device) (ALERTS{alertname="AccelstatForgottenStop", alertstate="firing"})
        eval_time: 3h55m
        exp_samples: []
      - expr: count by (device) (ALERTS{alertname="AccelstatLongPause", alertstate="firing"})
        eval_time: 11h55m
        exp_samples: []
      - expr: count by (device) (ALERTS{alertname="AccelstatLongPause", alertstate="firing"})
        eval_time: 12h5m
        exp_samples:
          - {labels: '{device="paused"}', value: 1}
    alert_rule_test:
      - alertname: AccelstatForgottenStop
        eval_time: 4h5m
        exp_alerts:
          - exp_labels: {job: accelstat, instance: a, device: forgotten, severity: warning}
            exp_annotations:
              summary: A collector of forgotten on a has been stopped for over 4 hours.
              description: >-
                A stopped collector counts nothing. On that machine, `accelstat status` shows who
                stopped it and why, and `accelstat start forgotten` starts it again.
          - exp_labels: {job: accelstat, instance: a, device: restarted, severity: warning}
            exp_annotations:
              summary: A collector of restarted on a has been stopped for over 4 hours.
              description: >-
                A stopped collector counts nothing. On that machine, `accelstat status` shows who
                stopped it and why, and `accelstat start restarted` starts it again.

  - name: an idle holder is named as a pod, a Slurm job or a unit
    interval: 1m
    input_series:
      - series: 'accelstat_collector_up{job="accelstat", instance="a", device="0", collector="cuda"}'
        values: 1x70
      - series: 'accelstat_workload_held_seconds_total{job="accelstat", instance="a", device="0", namespace="n", pod="p"}'
        values: 0+60x70
      - series: 'accelstat_workload_memory_bytes{job="accelstat", instance="a", device="0", memory="device", namespace="n", pod="p"}'
        values: 1073741824x70
      - series: 'accelstat_workload_held_seconds_total{job="accelstat", instance="a", device="0", slurm_job_id="7"}'
        values: 0+60x70
      - series: 'accelstat_workload_memory_bytes{job="accelstat", instance="a", device="0", memory="device", slurm_job_id="7"}'
        values: 1073741824x70
      - series: 'accelstat_workload_held_seconds_total{job="accelstat", instance="a", device="0", unit="u.service"}'
        values: 0+60x70
      - series: 'accelstat_workload_memory_bytes{job="accelstat", instance="a", device="0", memory="device", unit="u.service"}'
        values: 1073741824x70
    alert_rule_test:
      - alertname: AccelstatIdleHolder
        eval_time: 65m
        exp_alerts:
          - exp_labels: {job: accelstat, instance: a, device: "0", namespace: n, pod: p, severity: info}
            exp_annotations:
              summary: Pod n/p holds memory on 0 on a, and has not used the GPU for an hour.
              description: Run `accelstat top` on that machine to see the processes that hold the memory.
          - exp_labels: {job: accelstat, instance: a, device: "0", slurm_job_id: "7", severity: info}
            exp_annotations:
              summary: Slurm job 7 holds memory on 0 on a, and has not used the GPU for an hour.
              description: Run `accelstat top` on that machine to see the processes that hold the memory.
          - exp_labels: {job: accelstat, instance: a, device: "0", unit: u.service, severity: info}
            exp_annotations:
              summary: u.service holds memory on 0 on a, and has not used the GPU for an hour.
              description: Run `accelstat top` on that machine to see the processes that hold the memory.
