{{- if .Values.prometheusRule.enabled -}}
{{- $text := .Files.Get "files/rules.yaml" -}}
{{- if .Values.podMonitor.copyNamespace }}
{{- $text = replace "sum by (namespace)" "sum by (workload_namespace)" $text }}
{{- end }}
{{- $spec := fromYaml $text -}}
{{- range $name := .Values.prometheusRule.disabledAlerts }}
{{- if not (contains (printf "- alert: %s\n" $name) $text) }}
{{- fail (printf "prometheusRule.disabledAlerts: there is no alert %s" $name) }}
{{- end }}
{{- range $group := $spec.groups }}
{{- $kept := list }}
{{- range $group.rules }}{{ if ne (get . "alert") $name }}{{ $kept = append $kept . }}{{ end }}{{ end }}
{{- $_ := set $group "rules" $kept }}
{{- end }}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "accelstat.metadata" (list . .Values.prometheusRule.labels) | nindent 2 }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- end }}
