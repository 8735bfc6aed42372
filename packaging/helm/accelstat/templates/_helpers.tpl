{{- define "accelstat.name" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-accelstat") (contains "accelstat" .Release.Name) -}}
{{ .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" | quote }}
{{- end }}

{{- define "accelstat.selector" -}}
app.kubernetes.io/name: accelstat
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes a list: the root context, and more labels. */}}
{{- define "accelstat.metadata" -}}
{{- $root := first . -}}
name: {{ include "accelstat.name" $root }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- merge (include "accelstat.selector" $root | fromYaml) (last . | default dict) | toYaml | nindent 2 }}
{{- end }}

{{/* Behind TLS or a password the kubelet could not ask over HTTP, so it uses the control socket. */}}
{{- define "accelstat.probe" -}}
{{- if (first .).Values.webConfigSecret -}}
exec: {command: [/usr/bin/accelstat, status, --config.file=/etc/accelstat/accelstat.yaml]}
{{- else -}}
httpGet: {path: {{ last . }}, port: metrics}
{{- end }}
timeoutSeconds: 10
{{- end }}

{{- define "accelstat.image" -}}
{{- $image := .Values.image -}}
image: {{ print $image.repository ":" ($image.tag | default .Chart.AppVersion) (empty $image.digest | ternary "" (print "@" $image.digest)) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
{{- end }}
