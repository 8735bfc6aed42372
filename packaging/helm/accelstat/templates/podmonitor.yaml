{{- if .Values.podMonitor.enabled -}}
{{- $more := .Values.podMonitor.endpoint -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "accelstat.metadata" (list . .Values.podMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "accelstat.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      path: {{ include "accelstat.setting" (list . "web.telemetry-path") | default "/metrics" | quote }}
      interval: {{ .Values.podMonitor.interval }}
      honorLabels: true
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
        # So that a node's series go on when its pod is replaced.
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        {{- with .Values.vendor }}
        # A node may have a pod for each vendor.
        - {action: replace, sourceLabels: [instance], replacement: $1/{{ . }}, targetLabel: instance}
        {{- end }}
        - {action: replace, replacement: accelstat, targetLabel: job}
        # These mean the workload. Work outside any pod would otherwise be billed to ours.
        - {action: labeldrop, regex: namespace|pod|container}
        {{- with $more.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- $metricRules := $more.metricRelabelings | default list }}
      {{- if .Values.podMonitor.copyNamespace }}
      {{- $copy := dict "action" "replace" "sourceLabels" (list "namespace") "targetLabel" "workload_namespace" }}
      {{- $metricRules = prepend $metricRules $copy }}
      {{- end }}
      {{- with $metricRules }}
      metricRelabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with omit $more "port" "path" "interval" "honorLabels" "relabelings" "metricRelabelings" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
{{- end }}
