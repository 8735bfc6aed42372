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
"off": {{ $vendor.off | default list | toJson }}
drm: {{ $vendor.drm | default false }}
pids: {{ ne $name "bluefield" }}
privileged: {{ or .Values.privileged $vendor.privileged (eq $access "gke") }}
doca: {{ or .Values.doca.enabled (eq $name "bluefield") }}
nvidia: {{ quote $access }}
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
{{- range $ours := (include "accelstat.vendorNodes" . | fromJson).any }}
{{- range $theirs := dig "nodeAffinity" $required "nodeSelectorTerms" (list dict) $affinity }}
{{- $both := concat $ours ($theirs.matchExpressions | default list) }}
{{- $terms = append $terms (set (deepCopy $theirs) "matchExpressions" $both) }}
{{- end }}
{{- end }}
{{- if $terms }}
{{- $_ := set $affinity "nodeAffinity" (set ($affinity.nodeAffinity | default dict) $required (dict "nodeSelectorTerms" $terms)) }}
{{- end }}
{{- toYaml $affinity -}}
{{- end }}

{{/*
A request of 10m gives the least CPU weight there is, with which the daemon waits long on a busy
node. Without a vendor it stays, since a larger one might not fit where the pod now runs.
*/}}
{{- define "accelstat.resources" -}}
{{- $resources := .Values.resources | default dict | deepCopy -}}
{{- $cpu := ternary "100m" "10m" (and (not (empty .Values.vendor)) (not (dig "limits" "cpu" "" $resources))) -}}
{{- $defaults := dict "requests" (dict "cpu" $cpu) -}}
{{- if and .Values.vendor (eq (dig "requests" "memory" "" $resources | toString) "32Mi") }}
{{- $_ := set $defaults "limits" (dict "memory" "512Mi") }}
{{- end }}
{{- ternary $resources (mergeOverwrite $defaults $resources) (empty $resources) | toYaml -}}
{{- end }}
