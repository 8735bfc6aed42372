# The Helm chart with its defaults, for Kubernetes 1.30 or later. packaging/render.sh makes it.
# Set the image, then: kubectl apply -f accelstat.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: accelstat
  labels:
    # hostPID, hostPath and SYS_PTRACE each need this level.
    pod-security.kubernetes.io/enforce: privileged
---
# Source: accelstat/templates/configmap.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: "accelstat"
  namespace: "accelstat"
  labels:
    app.kubernetes.io/instance: accelstat
    app.kubernetes.io/name: accelstat
data:
  accelstat.yaml: |
    {}
---
# Source: accelstat/templates/daemonset.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: "accelstat"
  namespace: "accelstat"
  labels:
    app.kubernetes.io/instance: accelstat
    app.kubernetes.io/name: accelstat
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: accelstat
      app.kubernetes.io/instance: "accelstat"
  updateStrategy:
    # Never a surge: a node's lock allows one daemon.
    rollingUpdate: {maxUnavailable: 10%, maxSurge: 0}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: accelstat
        app.kubernetes.io/name: accelstat
      annotations:
        checksum/config: 44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - effect: NoSchedule
        key: nvidia.com/gpu
        operator: Exists
      - effect: NoSchedule
        key: amd.com/gpu
        operator: Exists
      - effect: NoSchedule
        key: gpu.intel.com/i915
        operator: Exists
      - effect: NoSchedule
        key: gpu.intel.com/xe
        operator: Exists
      containers:
        - name: accelstat
          image: "localhost/accelstat:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - --config.file=/etc/accelstat/accelstat.yaml
            - --web.listen-address=:10098
            - --path.rootfs=/host
          env:
            # So that its messages name the chart's values.
            - {name: ACCELSTAT_HELM_CHART, value: "vendor="}
            # For top and the status page, as a pod's host name is its own.
            - {name: ACCELSTAT_NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          ports:
            - {name: metrics, containerPort: 10098}
          readinessProbe:
            httpGet: {path: /-/ready, port: metrics}
            timeoutSeconds: 10
          livenessProbe:
            httpGet: {path: /-/healthy, port: metrics}
            timeoutSeconds: 10
            periodSeconds: 30
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
          securityContext:
            # tracefs and the folders of the pods' logs are root's.
            runAsUser: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
              # Another user's descriptors take both.
              add: [SYS_PTRACE, DAC_READ_SEARCH]
            seccompProfile: {type: RuntimeDefault}
            # The default profile denies tracefs, and the descriptors of other profiles' processes.
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
          volumeMounts:
            - {name: config, mountPath: /etc/accelstat, readOnly: true}
            - {name: runtime, mountPath: /run/accelstat}
            - {name: pod-logs, mountPath: /host/var/log/pods, readOnly: true}
            - {name: container-logs, mountPath: /host/var/log/containers, readOnly: true}
            - {name: pod-resources, mountPath: /host/var/lib/kubelet/pod-resources, readOnly: true}
            - {name: tracefs, mountPath: /sys/kernel/tracing}
      volumes:
        - name: config
          configMap: {name: "accelstat"}
        - name: runtime
          hostPath: {path: "/run/accelstat", type: DirectoryOrCreate}
        - name: pod-logs
          hostPath: {path: "/var/log/pods"}
        - name: container-logs
          hostPath: {path: "/var/log/containers"}
        # The folder, since a kubelet that restarts makes a new socket.
        - name: pod-resources
          hostPath: {path: "/var/lib/kubelet/pod-resources"}
        - name: tracefs
          hostPath: {path: "/sys/kernel/tracing"}
