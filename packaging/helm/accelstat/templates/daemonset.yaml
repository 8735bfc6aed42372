{{- $hasAppArmorField := semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version -}}
{{- $annotations := dict "checksum/config" (toJson .Values.config | sha256sum) -}}
{{- if not $hasAppArmorField }}
{{- $_ := set $annotations "container.apparmor.security.beta.kubernetes.io/accelstat" "unconfined" }}
{{- end -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "accelstat.metadata" (list . dict) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "accelstat.selector" . | nindent 6 }}
  updateStrategy:
    # Never a surge: a node's lock allows one daemon.
    rollingUpdate: {maxUnavailable: 10%, maxSurge: 0}
  template:
    metadata:
      labels:
        {{- merge (include "accelstat.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- merge $annotations (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "runtimeClassName" "priorityClassName" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: accelstat
          image: {{ print .Values.image.repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --config.file=/etc/accelstat/accelstat.yaml
            - --web.listen-address=:{{ .Values.port }}
            - --path.rootfs=/host
            {{- if .Values.webConfigSecret }}
            - --web.config.file=/etc/accelstat-web/web.yaml
            {{- end }}
          {{- if or .Values.nvidia.enabled .Values.doca.enabled .Values.extraEnv }}
          env:
            {{- if .Values.nvidia.enabled }}
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
            {{- end }}
            {{- if .Values.doca.enabled }}
            {{- $paths := list "/lib/x86_64-linux-gnu" "/usr/lib/x86_64-linux-gnu" "/lib/aarch64-linux-gnu" "/usr/lib/aarch64-linux-gnu" }}
            {{- range .Values.doca.libraryPaths }}{{ $paths = append $paths (print "/node" .) }}{{ end }}
            # The image's libraries come first: the node's C library would not go with its loader.
            - name: LD_LIBRARY_PATH
              value: {{ join ":" $paths | quote }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: {{ .Values.port }}}
          readinessProbe:
            {{- include "accelstat.probe" (list . "/-/ready") | nindent 12 }}
          livenessProbe:
            {{- include "accelstat.probe" (list . "/-/healthy") | nindent 12 }}
            periodSeconds: 30
          resources:
            {{- .Values.resources | default dict | toYaml | nindent 12 }}
          securityContext:
            # tracefs is root's.
            runAsUser: 0
            readOnlyRootFilesystem: true
            {{- if .Values.privileged }}
            privileged: true
            {{- else }}
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
              # Another user's descriptors take both.
              add: [SYS_PTRACE, DAC_READ_SEARCH]
            seccompProfile: {type: RuntimeDefault}
            # The default profiles deny tracefs, and the descriptors of other profiles' processes.
            {{- if $hasAppArmorField }}
            appArmorProfile: {type: Unconfined}
            {{- end }}
            seLinuxOptions: {type: spc_t}
            {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/accelstat, readOnly: true}
            - {name: runtime, mountPath: /run/accelstat}
            {{- if .Values.doca.enabled }}
            - {name: root, mountPath: /node, readOnly: true}
            {{- end }}
            {{- if .Values.privileged }}
            - {name: dev, mountPath: /host/dev}
            {{- end }}
            - {name: pod-logs, mountPath: /host/var/log/pods, readOnly: true}
            - {name: container-logs, mountPath: /host/var/log/containers, readOnly: true}
            {{- if .Values.hostPaths.tracefs }}
            - {name: tracefs, mountPath: /sys/kernel/tracing}
            {{- end }}
            {{- if .Values.webConfigSecret }}
            - {name: web, mountPath: /etc/accelstat-web, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "accelstat.name" . }}}
        - name: runtime
          hostPath: {path: {{ .Values.hostPaths.runtime | quote }}, type: DirectoryOrCreate}
        {{- if .Values.doca.enabled }}
        - name: root
          hostPath: {path: /}
        {{- end }}
        {{- if .Values.privileged }}
        - name: dev
          hostPath: {path: /dev}
        {{- end }}
        - name: pod-logs
          hostPath: {path: {{ .Values.hostPaths.podLogs | quote }}}
        - name: container-logs
          hostPath: {path: {{ .Values.hostPaths.containerLogs | quote }}}
        {{- with .Values.hostPaths.tracefs }}
        - name: tracefs
          hostPath: {path: {{ quote . }}}
        {{- end }}
        {{- with .Values.webConfigSecret }}
        - name: web
          secret: {secretName: {{ quote . }}, defaultMode: 256}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
