{{- /* Pod Security forbids a tenant's pod a hostPath, but lets it use a claim on one. */ -}}
{{- $needs := include "accelstat.needs" . | fromYaml -}}
{{- $metadata := include "accelstat.metadata" (list . dict) | fromYaml -}}
{{- range $namespace := .Values.probeNamespaces }}
{{- /* A volume's path cannot change, so each vendor's has its own name. */}}
{{- $claim := list "accelstat-probes" $.Values.vendor | compact | join "-" }}
{{- $volume := printf "%s.%s" $claim $namespace }}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  {{- dict "name" $volume "labels" $metadata.labels | toYaml | nindent 2 }}
spec:
  accessModes: [ReadOnlyMany]
  capacity: {storage: 1Ki}
  storageClassName: ""
  claimRef: {namespace: {{ quote $namespace }}, name: {{ quote $claim }}}
  hostPath: {path: {{ print $needs.runtime "/probes" | quote }}, type: DirectoryOrCreate}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- dict "name" $claim "namespace" $namespace "labels" $metadata.labels | toYaml | nindent 2 }}
spec:
  accessModes: [ReadOnlyMany]
  resources: {requests: {storage: 1Ki}}
  storageClassName: ""
  volumeName: {{ quote $volume }}
{{- end }}
