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
      path: {{ dig "web" "telemetry-path" "/metrics" (.Values.config | default dict) | quote }}
      interval: {{ .Values.podMonitor.interval }}
      honorLabels: true
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
        # So that a node's series go on when its pod is replaced.
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        - {action: replace, replacement: accelstat, targetLabel: job}
        # These mean the workload. Work outside any pod would otherwise be billed to ours.
        - {action: labeldrop, regex: namespace|pod|container}
        {{- with $more.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with omit $more "port" "path" "interval" "honorLabels" "relabelings" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
{{- end }}
