# Every value of the chart, at something other than its default.
vendor: nvidia
selectVendorNodes: false
image:
  repository: registry.example/accelstat
  tag: "1.0"
  digest: sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  pullPolicy: Always
imagePullSecrets: [{name: registry}]
config: {collector: {oa: {enabled: true}}, web: {telemetry-path: /other}}
port: 9000
webConfigSecret: accelstat-web
privileged: true
nvidia: {enabled: true, access: nri}
doca: {enabled: true, libraryPaths: [/opt/doca]}
hostPaths: {podLogs: /logs/pods, containerLogs: /logs/containers, tracefs: "", runtime: /run/other}
probeNamespaces: [ml]
resources: {limits: {memory: 256Mi}}
nodeSelector: {accelerator: "true"}
tolerations: [{operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: gpu, operator: Exists}]}]
runtimeClassName: nvidia
priorityClassName: system-node-critical
serviceAccountName: accelstat
fullnameOverride: accelstat-gpu
updateStrategy: {type: OnDelete}
podLabels: {team: "7"}
podAnnotations: {note: "a: b"}
extraEnv: [{name: TZ, value: UTC}]
extraVolumes: [{name: traces, hostPath: {path: /var/lib/traces}}]
extraVolumeMounts: [{name: traces, mountPath: /traces, readOnly: true}]
podMonitor:
  enabled: true
  labels: {release: prometheus}
  interval: 15s
  copyNamespace: true
  endpoint: {scheme: https, relabelings: [{targetLabel: site, replacement: north}]}
prometheusRule: {enabled: true, labels: {release: prometheus}, disabledAlerts: [AccelstatLosses]}
dashboard: {enabled: true, labels: {team: gpu}}
