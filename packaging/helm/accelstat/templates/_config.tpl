{{/*
Prints a "KEY=VALUE" line for each setting in a section of `config`, and fails on a key that the
daemon would refuse. Takes a list: the known keys, the section's prefix, and the section.
*/}}
{{- define "accelstat.section" -}}
{{- $known := index . 0 -}}
{{- $prefix := index . 1 -}}
{{- range $name, $value := index . 2 }}
{{- $key := print $prefix $name }}
{{- $inside := list }}
{{- range $known }}{{ if hasPrefix (print $key ".") . }}{{ $inside = append $inside . }}{{ end }}{{ end }}
{{- if has $key $known }}
{{- printf "%s=%s\n" $key (toJson $value) }}
{{- else if not $inside }}
{{- $beside := list }}
{{- range $known }}
{{- if hasPrefix $prefix . }}{{ $beside = append $beside (trimPrefix $prefix . | splitList "." | first) }}{{ end }}
{{- end }}
{{- fail (printf "config.%s is no setting of accelstat; the keys there are: %s" $key (uniq $beside | join ", ")) }}
{{- else if kindIs "map" $value }}
{{- include "accelstat.section" (list $known (print $key ".") $value) }}
{{- else if not (kindIs "invalid" $value) }}
{{- fail (printf "config.%s is a section; did you mean config.%s?" $key (first $inside)) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "accelstat.settings" -}}
{{- $known := .Files.Get "files/settings.txt" | trim | splitList "\n" -}}
{{- include "accelstat.section" (list $known "" (.Values.config | default dict)) -}}
{{- end }}

{{/* One setting's value, however its key is split; empty if unset. Takes the root and the key. */}}
{{- define "accelstat.setting" -}}
{{- $start := print (last .) "=" -}}
{{- range include "accelstat.settings" (first .) | splitList "\n" }}
{{- if hasPrefix $start . }}{{ trimPrefix $start . | trimAll "\"" }}{{ end }}
{{- end }}
{{- end }}

{{/* Of a duration such as 1m30s. */}}
{{- define "accelstat.milliseconds" -}}
{{- $units := dict "ms" 1 "s" 1000 "m" 60000 "h" 3600000 "d" 86400000 "w" 604800000 "y" 31536000000 -}}
{{- $sum := 0 -}}
{{- range regexFindAll "[0-9]+[a-z]+" . -1 }}
{{- $sum = add $sum (mul (regexFind "[0-9]+" . | atoi) (get $units (regexFind "[a-z]+" .))) }}
{{- end }}
{{- $sum -}}
{{- end }}
