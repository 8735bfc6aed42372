{{- $dashboard := .Values.dashboard | default dict -}}
{{- if $dashboard.enabled -}}
{{- $metadata := include "accelstat.metadata" (list . ($dashboard.labels | default (dict "grafana_dashboard" "1"))) | fromYaml -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- set $metadata "name" (print $metadata.name "-dashboard") | toYaml | nindent 2 }}
data:
  accelstat.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
