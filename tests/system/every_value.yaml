# Every value of the chart, at something other than its default.
image: {repository: registry.example/accelstat, tag: "1.0", pullPolicy: Always}
imagePullSecrets: [{name: registry}]
config: {collector: {oa: {enabled: true}}, web: {telemetry-path: /other}}
port: 9000
webConfigSecret: accelstat-web
privileged: true
nvidia: {enabled: true}
doca: {enabled: true, libraryPaths: [/opt/doca]}
hostPaths: {podLogs: /logs/pods, containerLogs: /logs/containers, tracefs: "", runtime: /run/other}
resources: {limits: {memory: 256Mi}}
nodeSelector: {accelerator: "true"}
tolerations: [{operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: gpu, operator: Exists}]}]
runtimeClassName: nvidia
priorityClassName: system-node-critical
podLabels: {team: "7"}
podAnnotations: {note: "a: b"}
extraEnv: [{name: TZ, value: UTC}]
extraVolumes: [{name: traces, hostPath: {path: /var/lib/traces}}]
extraVolumeMounts: [{name: traces, mountPath: /traces, readOnly: true}]
podMonitor:
  enabled: true
  labels: {release: prometheus}
  interval: 15s
  endpoint: {scheme: https, relabelings: [{targetLabel: site, replacement: north}]}
prometheusRule: {enabled: true, labels: {release: prometheus}}
