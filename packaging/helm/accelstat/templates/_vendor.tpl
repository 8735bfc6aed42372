{{/*
What the pod needs, as YAML, from `vendor` and the values beside it. With --reuse-values, a value
that an older chart lacked is absent, so each has its default here too.
*/}}
{{- define "accelstat.needs" -}}
{{- $name := .Values.vendor | default "" -}}
{{- $vendor := get (.Files.Get "files/vendors.yaml" | fromYaml) $name | default (dict "drm" true) -}}
{{- $access := "" -}}
{{- if or (eq $name "nvidia") .Values.nvidia.enabled }}
{{- $access = .Values.nvidia.access | default "runtime" }}
{{- end -}}
{{- $off := $vendor.off | default list -}}
{{- if $access }}{{ $off = without $off "cuda" }}{{ end -}}
{{- if .Values.doca.enabled }}{{ $off = without $off "dpa" }}{{ end -}}
"off": {{ $off | default list | toJson }}
drm: {{ $vendor.drm | default false }}
pids: {{ ne $name "bluefield" }}
privileged: {{ or .Values.privileged $vendor.privileged (eq $access "gke") }}
doca: {{ or .Values.doca.enabled (eq $name "bluefield") }}
nvidia: {{ quote $access }}
{{- /* Without a vendor the pod is on nodes with no GPU too, where it would wait for ever. */}}
waitsForDriver: {{ and (eq $name "nvidia") (ne $access "gke") }}
runtimeClassName: {{ .Values.runtimeClassName | default (ternary "nvidia" "" (and (eq $name "nvidia") (eq $access "runtime"))) | quote }}
{{- /* Each vendor has its own lock and sockets, so that their pods can share a node. */}}
runtime: {{ ternary (printf "%s-%s" (clean .Values.hostPaths.runtime) $name) .Values.hostPaths.runtime (ne $name "") | quote }}
{{- end }}

{{/* The vendor's nodes, as a JSON object whose `any` is a list of lists of expressions. */}}
{{- define "accelstat.vendorNodes" -}}
{{- $any := list -}}
{{- if and .Values.vendor (ne (toString .Values.selectVendorNodes) "false") -}}
{{- $vendors := .Files.Get "files/vendors.yaml" | fromYaml -}}
{{- $vendor := get $vendors .Values.vendor -}}
{{- $others := list -}}
{{- range dig ($vendor.unless | default "") "nodes" list $vendors }}
{{- $others = append $others (dict "key" (first .).key "operator" "DoesNotExist") }}
{{- end -}}
{{- range $vendor.nodes }}{{ $any = append $any (concat . $others) }}{{ end -}}
{{- if and (eq .Values.vendor "nvidia") (eq (toString .Values.nvidia.access) "gke") }}
{{- $any = list (list (dict "key" "cloud.google.com/gke-accelerator" "operator" "Exists")) }}
{{- end -}}
{{- end -}}
{{- dict "any" $any | toJson -}}
{{- end }}

{{/* The user's affinity, narrowed to the vendor's nodes. */}}
{{- define "accelstat.affinity" -}}
{{- $affinity := .Values.affinity | default dict | deepCopy -}}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" -}}
{{- $terms := list -}}
{{- $nodeAffinity := $affinity.nodeAffinity | default dict -}}
{{- range $ours := (include "accelstat.vendorNodes" . | fromJson).any }}
{{- range $theirs := (get $nodeAffinity $required | default dict).nodeSelectorTerms | default (list dict) }}
{{- $both := concat $ours ($theirs.matchExpressions | default list) }}
{{- $terms = append $terms (set (deepCopy $theirs) "matchExpressions" $both) }}
{{- end }}
{{- end }}
{{- if $terms }}
{{- $_ := set $affinity "nodeAffinity" (set $nodeAffinity $required (dict "nodeSelectorTerms" $terms)) }}
{{- end }}
{{- toYaml $affinity -}}
{{- end }}

{{/*
A request of 10m gives the least CPU weight there is, with which the daemon waits long on a busy
node. Without a vendor it stays, since a larger one might not fit where the pod now runs.
*/}}
{{- define "accelstat.resources" -}}
{{- $resources := .Values.resources | default dict | deepCopy -}}
{{- $requests := $resources.requests | default dict -}}
{{- $limits := $resources.limits | default dict -}}
{{- if and $requests (not (hasKey $requests "cpu")) }}
{{- /* A request may not exceed the limit. */}}
{{- $_ := set $requests "cpu" (ternary "10m" ($limits.cpu | default "100m") (empty .Values.vendor)) }}
{{- end }}
{{- if and .Values.vendor (not (hasKey $resources "limits")) (eq (toString $requests.memory) "32Mi") }}
{{- $_ := set $resources "limits" (dict "memory" "512Mi") }}
{{- end }}
{{- toYaml $resources -}}
{{- end }}

{{/* Takes the needs. */}}
{{- define "accelstat.nvidiaVariables" -}}
{{- if hasSuffix "runtime" .nvidia -}}
- {name: NVIDIA_VISIBLE_DEVICES, value: all}
- {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
{{- end }}
{{- end }}
