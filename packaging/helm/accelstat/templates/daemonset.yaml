{{- $needs := include "accelstat.needs" . | fromYaml -}}
{{- $tracefs := ternary .Values.hostPaths.tracefs "" $needs.drm -}}
{{- /* With --reuse-values, an older release has no such key. */ -}}
{{- $podResources := dig "podResources" "/var/lib/kubelet/pod-resources" .Values.hostPaths -}}
{{- if not $needs.pids }}{{ $podResources = "" }}{{ end -}}
{{- $hasAppArmorField := semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version -}}
{{- $annotations := dict "checksum/config" (toJson .Values.config | sha256sum) -}}
{{- if and $needs.drm (not $hasAppArmorField) }}
{{- $_ := set $annotations "container.apparmor.security.beta.kubernetes.io/accelstat" "unconfined" }}
{{- end -}}
{{- if eq $needs.nvidia "nri" }}
{{- range list "accelstat" "wait-for-driver" }}
{{- $_ := set $annotations (print "nvidia.cdi.k8s.io/container." .) "management.nvidia.com/gpu=all" }}
{{- end }}
{{- end -}}
{{- $libraries := list -}}
{{- if $needs.doca }}
{{- /* The image's libraries come first: the node's C library would not go with its loader. */}}
{{- $libraries = list "/lib/x86_64-linux-gnu" "/usr/lib/x86_64-linux-gnu" "/lib/aarch64-linux-gnu" "/usr/lib/aarch64-linux-gnu" }}
{{- range .Values.doca.libraryPaths }}{{ $libraries = append $libraries (print "/node" .) }}{{ end }}
{{- end -}}
{{- if eq $needs.nvidia "gke" }}{{ $libraries = append $libraries "/usr/local/nvidia/lib64" }}{{ end -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "accelstat.metadata" (list . dict) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "accelstat.selector" . | nindent 6 }}
  updateStrategy:
    {{- with .Values.updateStrategy }}
    {{- toYaml . | nindent 4 }}
    {{- else }}
    # Never a surge: a node's lock allows one daemon.
    rollingUpdate: {maxUnavailable: 10%, maxSurge: 0}
    {{- end }}
  template:
    metadata:
      labels:
        {{- merge (include "accelstat.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- merge $annotations (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      hostPID: {{ $needs.pids }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- $fields := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" "serviceAccountName" }}
      {{- $_ := set $fields "affinity" (include "accelstat.affinity" . | fromYaml) }}
      {{- $_ := set $fields "runtimeClassName" $needs.runtimeClassName }}
      {{- range $key, $value := $fields }}
      {{- if $value }}{{ dict $key $value | toYaml | nindent 6 }}{{ end }}
      {{- end }}
      {{- if $needs.waitsForDriver }}
      # A container that starts before NVIDIA's driver never gets the driver's files. This one then
      # fails, and the kubelet tries again.
      initContainers:
        - name: wait-for-driver
          {{- include "accelstat.image" . | nindent 10 }}
          command: [nvidia-smi, --help]
          {{- with include "accelstat.nvidiaVariables" $needs }}
          env:
            {{- nindent 12 . }}
          {{- end }}
          securityContext:
            runAsUser: 65534
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      {{- end }}
      containers:
        - name: accelstat
          {{- include "accelstat.image" . | nindent 10 }}
          args:
            - --config.file=/etc/accelstat/accelstat.yaml
            - --web.listen-address=:{{ .Values.port }}
            - --path.rootfs=/host
            {{- if .Values.webConfigSecret }}
            - --web.config.file=/etc/accelstat-web/web.yaml
            {{- end }}
            {{- range $needs.off }}
            - --no-collector.{{ . }}
            {{- end }}
          env:
            # So that its messages name the chart's values.
            - {name: ACCELSTAT_HELM_CHART, value: "vendor={{ .Values.vendor }}"}
            # For top and the status page, as a pod's host name is its own.
            - {name: ACCELSTAT_NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            {{- with include "accelstat.nvidiaVariables" $needs }}
            {{- nindent 12 . }}
            {{- end }}
            {{- if and $needs.privileged (hasSuffix "runtime" $needs.nvidia) }}
            # Under MIG, NVML names processes only with this, which only a privileged pod may ask for.
            - {name: NVIDIA_MIG_MONITOR_DEVICES, value: all}
            {{- end }}
            {{- with $libraries }}
            - {name: LD_LIBRARY_PATH, value: {{ join ":" . | quote }}}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ .Values.port }}}
          readinessProbe:
            {{- include "accelstat.probe" (list . "/-/ready") | nindent 12 }}
          livenessProbe:
            {{- include "accelstat.probe" (list . "/-/healthy") | nindent 12 }}
            periodSeconds: 30
          resources:
            {{- include "accelstat.resources" . | nindent 12 }}
          securityContext:
            # tracefs and the folders of the pods' logs are root's.
            runAsUser: 0
            readOnlyRootFilesystem: true
            {{- if $needs.privileged }}
            privileged: true
            {{- else }}
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
              {{- if $needs.drm }}
              # Another user's descriptors take both.
              add: [SYS_PTRACE, DAC_READ_SEARCH]
              {{- end }}
            seccompProfile: {type: RuntimeDefault}
            {{- if and $needs.drm $hasAppArmorField }}
            # The default profile denies tracefs, and the descriptors of other profiles' processes.
            appArmorProfile: {type: Unconfined}
            {{- end }}
            seLinuxOptions: {type: spc_t}
            {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/accelstat, readOnly: true}
            - {name: runtime, mountPath: /run/accelstat}
            {{- if $needs.doca }}
            # Without the propagation, the pod would keep other pods' volumes from being detached.
            - {name: root, mountPath: /node, readOnly: true, mountPropagation: HostToContainer}
            {{- end }}
            {{- if eq $needs.nvidia "gke" }}
            - {name: nvidia, mountPath: /usr/local/nvidia/lib64, readOnly: true}
            {{- end }}
            {{- if $needs.privileged }}
            - {name: dev, mountPath: /host/dev}
            {{- end }}
            {{- if $needs.pids }}
            - {name: pod-logs, mountPath: /host/var/log/pods, readOnly: true}
            - {name: container-logs, mountPath: /host/var/log/containers, readOnly: true}
            {{- end }}
            {{- if $podResources }}
            - {name: pod-resources, mountPath: /host/var/lib/kubelet/pod-resources, readOnly: true}
            {{- end }}
            {{- if $tracefs }}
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
          hostPath: {path: {{ $needs.runtime | quote }}, type: DirectoryOrCreate}
        {{- if $needs.doca }}
        - name: root
          hostPath: {path: /}
        {{- end }}
        {{- if $needs.privileged }}
        - name: dev
          hostPath: {path: /dev}
        {{- end }}
        {{- if eq $needs.nvidia "gke" }}
        # The pod waits until GKE has installed the driver there.
        - name: nvidia
          hostPath: {path: /home/kubernetes/bin/nvidia/lib64, type: Directory}
        {{- end }}
        {{- if $needs.pids }}
        - name: pod-logs
          hostPath: {path: {{ .Values.hostPaths.podLogs | quote }}}
        - name: container-logs
          hostPath: {path: {{ .Values.hostPaths.containerLogs | quote }}}
        {{- end }}
        {{- with $podResources }}
        # The folder, since a kubelet that restarts makes a new socket.
        - name: pod-resources
          hostPath: {path: {{ quote . }}}
        {{- end }}
        {{- with $tracefs }}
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
