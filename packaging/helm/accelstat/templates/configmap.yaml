{{- $_ := include "accelstat.settings" . -}}{{- /* It fails on a wrong key. */ -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "accelstat.metadata" (list . dict) | nindent 2 }}
data:
  {{- /* Helm's numbers are floats, which toYaml would write as 1e+06. JSON is YAML too. */}}
  accelstat.yaml: |
    {{- .Values.config | default dict | toPrettyJson | nindent 4 }}
