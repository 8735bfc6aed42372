#!/usr/bin/env bash
# The chart, against a real API server and DaemonSet controller. With no kubelet, no pod runs.
if [[ ${1:-} != --inside ]]; then exec unshare --net "$0" --inside; fi
# shellcheck source=tests/system/checks.sh
source tests/system/checks.sh
make_work_folder
ip link set lo up
export HOME=$work KUBECONFIG=$work/kubeconfig PATH=$PWD/build/tools/kubernetes/bin:$PATH
unset "${!HTTP@}" "${!http@}"

# start COMMAND...
start() {
  "$@" >"$work/${1##*/}.log" 2>&1 &
  started+=($!)
}

start_cluster() {
  local token
  token=$(openssl rand -hex 16)
  openssl genrsa -out "$work/accounts.key" 2048
  echo "$token,admin,1,system:masters" >"$work/tokens.csv"
  start etcd --data-dir "$work/etcd" --listen-peer-urls http://127.0.0.1:2380 \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  start kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir="$work/certs" \
    --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
    --token-auth-file="$work/tokens.csv" --authorization-mode=RBAC --allow-privileged \
    --service-cluster-ip-range=10.96.0.0/24 --service-account-issuer=https://127.0.0.1:6443 \
    --service-account-{,signing-}key-file="$work/accounts.key"
  jq -n --arg ca "$work/certs/apiserver.crt" --arg token "$token" '{"current-context": "test",
    contexts: [{name: "test", context: {cluster: "test", user: "test", namespace: "accelstat"}}],
    clusters: [{name: "test", cluster: {server: "https://127.0.0.1:6443", "certificate-authority": $ca}}],
    users: [{name: "test", user: {token: $token}}]}' >"$KUBECONFIG"
  eventually kubectl get --raw /readyz
  start kube-controller-manager --kubeconfig="$KUBECONFIG" --secure-port=0 --leader-elect=false \
    --controllers=daemonset,serviceaccount,garbagecollector,persistentvolume-binder
}

# add_node NAME OS [TAINT]
add_node() {
  jq -n --arg name "$1" --arg os "$2" '{apiVersion: "v1", kind: "Node",
    metadata: {name: $name, labels: {"kubernetes.io/os": $os}}}' | kubectl create -f -
  kubectl taint node "$1" node.kubernetes.io/not-ready- "${@:3}"
}

# add_operator_kind KIND. The Prometheus Operator's own schemas are not packaged, so this takes any.
add_operator_kind() {
  jq -n --arg kind "$1" --arg plural "${1,,}s" '{apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition", metadata: {name: "\($plural).monitoring.coreos.com"},
    spec: {group: "monitoring.coreos.com", scope: "Namespaced", names: {kind: $kind, plural: $plural},
      versions: [{name: "v1", served: true, storage: true, schema: {openAPIV3Schema:
        {type: "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}' | kubectl create -f -
  kubectl wait --for=condition=Established "crd/${1,,}s.monitoring.coreos.com"
}

validate() { kubectl apply --dry-run=server --validate=strict -f "$1"; }
validate_chart() { render "$@" | validate -; }

# has_pods_on NODES [RELEASE]
has_pods_on() {
  local nodes
  nodes=$(kubectl get pods -l "app.kubernetes.io/instance=${2:-accelstat}" -o json |
    jq -r '[.items[] | select(.metadata.deletionTimestamp | not) | .. | .matchFields?[]?.values[]]
      | sort | join(" ")') &&
    same "$nodes" "$1"
}

# bind_pod POD NODE, in place of a scheduler.
bind_pod() {
  jq -n --arg pod "$1" --arg node "$2" '{apiVersion: "v1", kind: "Binding", metadata: {name: $pod},
    target: {kind: "Node", name: $node}}' | kubectl create -f - >/dev/null
}

notes() { helm install accelstat "$chart" --dry-run=client "$@" | sed -n '/^NOTES:/,$p'; }

# pod_of JQ-FILTER [HELM-FLAG...]
pod_of() { render "${@:2}" | yq -cr "select(.kind == \"DaemonSet\").spec.template.spec | $1"; }

# tenant_pod VOLUME is a pod that Pod Security's level "restricted" allows, but for that volume.
tenant_pod() {
  jq -n --argjson volume "$1" '{apiVersion: "v1", kind: "Pod", metadata: {name: "a", namespace: "ml"},
    spec: {volumes: [{name: "socket"} + $volume], containers: [{name: "a", image: "a",
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false,
        capabilities: {drop: ["ALL"]}, seccompProfile: {type: "RuntimeDefault"}}}]}}' | validate -
}

# scrape_config POD is what the operator makes of the PodMonitor: its own target labels, and then the
# monitor's rules. Debian's Prometheus cannot discover pods, so it is told what it would have found.
scrape_config() {
  kubectl get podmonitor accelstat -o json | jq --argjson pod "$(kubectl get pod "$1" -o json)" '
    .spec.podMetricsEndpoints[0] as $endpoint | $pod.spec.containers[0] as $container
    | def in_snake_case: with_entries(.key |= gsub("(?<c>[A-Z])"; "_" + (.c | ascii_downcase)));
    {scrape_configs: [{
      job_name: "podMonitor/accelstat/accelstat/0", scrape_interval: "1s",
      honor_labels: $endpoint.honorLabels, metrics_path: $endpoint.path,
      static_configs: [{
        targets: [$container.ports[] | select(.name == $endpoint.port) | "127.0.0.1:\(.containerPort)"],
        labels: {
          __meta_kubernetes_namespace: $pod.metadata.namespace,
          __meta_kubernetes_pod_name: $pod.metadata.name,
          __meta_kubernetes_pod_container_name: $container.name,
          __meta_kubernetes_pod_node_name: $pod.spec.nodeName}}],
      relabel_configs: ([
        {source_labels: ["__meta_kubernetes_namespace"], target_label: "namespace"},
        {source_labels: ["__meta_kubernetes_pod_container_name"], target_label: "container"},
        {source_labels: ["__meta_kubernetes_pod_name"], target_label: "pod"}
      ] + [$endpoint.relabelings[] | in_snake_case]),
      metric_relabel_configs: [$endpoint.metricRelabelings[]? | in_snake_case]
    }]}'
}

# answers QUERY LABELS holds if the query's series have just these values of their labels.
answers() {
  same "$(promtool query instant -o json http://127.0.0.1:9090 "$1" |
    jq -r '[.[].metric | [.[]] | join("/")] | sort | join(" ")')" "$2"
}

helm lint --strict --quiet "$chart"
same "$(yq -r '.version, .appVersion' "$chart/Chart.yaml" | uniq)" "$(version)"
packaging/render.sh | diff packaging/accelstat.yaml -
refuses "'privilged' not allowed" render --set privilged=true
refuses /port render --set port=http
pass "the chart lints, its schema refuses mistakes, and the plain manifest is its own"

refuses "config.poll.intervall is no setting" render --set config.poll.intervall=1s
refuses "did you mean config.collector.oa.enabled" render --set config.collector.oa=true
refuses "there is no alert Other" render --set 'prometheusRule.enabled=true,prometheusRule.disabledAlerts={Other}'
yq '{config: .}' config/accelstat.yaml | render --values - >/dev/null
echo 'config: {collector.dpa: {workloads: {any: {pod: a}}}, poll.interval: 2s}' | render --values - >/dev/null
slow=podMonitor.enabled=true,podMonitor.interval=1m30s
says "longer than the warm-up (1m)" notes --set $slow
calm=$(notes --set $slow,config.series.warmup=90s)
[[ $calm == NOTES:* && $calm != *WARNING* ]]
says "set vendor=nvidia" notes
pass "it refuses a key that the daemon would, and its notes warn of a long scrape interval"

security='.containers[0].securityContext | [.privileged, .capabilities.add, .appArmorProfile.type]'
same "$(pod_of "$security" --set vendor=nvidia)" '[null,null,null]'
same "$(pod_of "$security" --set vendor=intel)" '[null,["SYS_PTRACE","DAC_READ_SEARCH"],"Unconfined"]'
same "$(pod_of '[.hostPID, .runtimeClassName]' --set vendor=nvidia)" '[true,"nvidia"]'
same "$(pod_of '[.hostPID, .runtimeClassName]' --set vendor=bluefield)" '[false,null]'
same "$(pod_of '.containers[0].volumeMounts[] | select(.name == "root").mountPropagation' \
  --set doca.enabled=true)" HostToContainer
same "$(pod_of '[.runtimeClassName, .initContainers[0].env[0].name]' \
  --set vendor=nvidia,nvidia.access=default-runtime)" '[null,"NVIDIA_VISIBLE_DEVICES"]'
same "$(pod_of .initContainers --set nvidia.enabled=true)" null
same "$(pod_of '.containers[0].args | index("--no-collector.cuda")' --set vendor=amd,nvidia.enabled=true)" null
same "$(pod_of '.containers[0].resources.requests.cpu' \
  --set vendor=amd,resources.limits=null,affinity.nodeAffinity=null)" 100m
same "$(pod_of '.containers[0].resources.requests' --set resources.requests=null,resources.limits.cpu=1)" null
for vendor in nvidia amd intel bluefield; do
  pod_of '.containers[0].args[1:][]' --set vendor=$vendor | xargs build/accelstat --config.check >/dev/null
done
same "$(for vendor in nvidia amd intel bluefield; do
  pod_of '.volumes[] | select(.name == "runtime").hostPath.path' --set vendor=$vendor
done | sort -u | wc -l)" 4
pass "each vendor's pod has its own privileges and folder, and flags that the daemon takes"

start_cluster
{
  add_node cpu linux
  add_node gpu linux nvidia.com/gpu=present:NoSchedule
  add_node reserved linux team=other:NoSchedule
  add_node windows windows
  kubectl create namespace ml
  kubectl label namespace ml pod-security.kubernetes.io/enforce=restricted
  add_operator_kind PodMonitor
  add_operator_kind PrometheusRule
  kubectl apply --validate=strict -f packaging/accelstat.yaml
} >/dev/null
eventually has_pods_on "cpu gpu"
pass "the controller makes pods of the plain manifest, on the right nodes"

kubectl delete daemonset,configmap accelstat >/dev/null
eventually has_pods_on ""
says daemonset.apps/accelstat validate_chart
says daemonset.apps/accelstat validate_chart --kube-version 1.29.0
says prometheusrule validate_chart --values tests/system/every_value.yaml
for values in vendor={nvidia,amd,intel,bluefield} vendor=nvidia,nvidia.access={default-runtime,nri,gke}; do
  says daemonset.apps/accelstat validate_chart --set "$values"
done
render | sed s/hostPID/hostPid/ >"$work/misspelt.yaml"
refuses hostPid validate "$work/misspelt.yaml"
pass "the API server accepts the chart under strict validation, with defaults and with every value"

# As --reuse-values does, this gives the new templates only the first release's values.
cp -rL "$chart" "$work/reused"
cp tests/system/released_values.yaml "$work/reused/values.yaml"
placement='[.nodeSelector, .affinity, .tolerations, .runtimeClassName, .containers[0].resources]'
for each in "$chart" "$work/reused"; do
  same "$(chart=$each pod_of "$placement" --set nvidia.enabled=true)" \
    "$(yq -c "[.nodeSelector, null, .tolerations, null, .resources]" "$work/reused/values.yaml" |
      jq -cS .)"
done
pass "with the first release's values, no pod moves"

helm install accelstat "$chart" --set podMonitor.enabled=true,prometheusRule.enabled=true \
  --set 'podMonitor.copyNamespace=true,prometheusRule.disabledAlerts={AccelstatLosses}' \
  --set 'config.demo.enabled=true,config.series.limit=1000000' >/dev/null
eventually has_pods_on "cpu gpu"
pass "helm installs it, and the controller makes its pods"

# In place of a scheduler and a kubelet: the daemon runs here, with the settings of the ConfigMap.
pod=$(kubectl get pods -o jsonpath='{.items[0].metadata.name}')
bind_pod "$pod" gpu
kubectl get configmap accelstat -o jsonpath='{.data.accelstat\.yaml}' >"$work/accelstat.yaml"
start build/accelstat --config.file="$work/accelstat.yaml" --web.listen-address=127.0.0.1:10098 \
  --runtime.directory="$work/run"
kubectl get prometheusrule accelstat -o jsonpath='{.spec}' >"$work/rules.yaml"
scrape_config "$pod" | jq '. + {rule_files: ["rules.yaml"], global: {evaluation_interval: "1s"}}' \
  >"$work/prometheus.yaml"
start prometheus --config.file="$work/prometheus.yaml" --storage.tsdb.path="$work/data" \
  --web.listen-address=127.0.0.1:9090
eventually answers 'count by (job, node, pod) (up == 1)' accelstat/gpu
eventually answers 'count by (node, namespace, pod, container)
  (workload:accelstat_busy_seconds:rate5m{device="demo-intel-gpu"})' \
  'gpu server/chat/gpu/llama-0 torch/research/gpu/finetune-7'
pass "under the PodMonitor and the PrometheusRule, pod means the workload and node is set"
eventually answers 'count by (workload_namespace) (namespace:accelstat_busy_seconds:rate5m
  {workload_namespace=~"chat|research"})' 'chat research'
same "$(jq -c '[.groups[].rules[].alert | select(. == "AccelstatLosses" or . == "AccelstatDown")]' \
  "$work/rules.yaml")" '["AccelstatDown"]'
pass "the workload's namespace can be kept under another label, and one alert can be left out"

features=feature.node.kubernetes.io
{
  for node in new-nvidia old-nvidia amd arc; do add_node $node linux; done
  kubectl label node new-nvidia nvidia.com/gpu.deploy.{client,dcgm-exporter}=true $features/pci-15b3.present=true
  kubectl label node old-nvidia nvidia.com/gpu.deploy.dcgm-exporter=true $features/pci-0300_8086.present=true
  kubectl label node amd $features/{amd-gpu,pci-0300_8086.present}=true
  kubectl label node arc intel.$features/gpu=true
  echo '{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: nvidia}, handler: nvidia}' |
    yq . | kubectl create -f -
  run_example kubernetes.md "helm install"
  helm upgrade nvidia "$chart" --reuse-values --set 'probeNamespaces={ml}'
} >/dev/null
eventually has_pods_on "new-nvidia old-nvidia" nvidia
eventually has_pods_on amd amd
eventually has_pods_on "arc old-nvidia" intel
eventually has_pods_on new-nvidia bluefield
pass "in a mixed cluster, each vendor's release takes its own nodes"

kubectl get pods -l app.kubernetes.io/instance=nvidia -o json |
  jq -r '.items[] | "\(.metadata.name) \(.. | .matchFields?[]?.values[])"' |
  while read -r pod node; do bind_pod "$pod" "$node"; done
kubectl label node --overwrite new-nvidia nvidia.com/gpu.deploy.client=paused-for-driver-upgrade >/dev/null
eventually has_pods_on old-nvidia nvidia
kubectl label node --overwrite old-nvidia nvidia.com/gpu.deploy.dcgm-exporter=paused-for-mig-change >/dev/null
eventually has_pods_on "" nvidia
kubectl delete pods -l app.kubernetes.io/instance=nvidia --force &>/dev/null # as a kubelet would
kubectl label node --overwrite new-nvidia nvidia.com/gpu.deploy.client=true >/dev/null
eventually has_pods_on new-nvidia nvidia
pass "NVIDIA's pod leaves a node while the GPU Operator has paused it, and comes back"

eventually says Bound kubectl -n ml get persistentvolumeclaim accelstat-probes-nvidia
says pod/a tenant_pod '{"persistentVolumeClaim": {"claimName": "accelstat-probes-nvidia"}}'
refuses "violates PodSecurity" tenant_pod '{"hostPath": {"path": "/run/accelstat-nvidia/probes"}}'
pass "a tenant under Pod Security reaches the probes' folder through its claim"

example probes.md "kind: Pod" | sed s/REGISTRY/localhost/ | says pod/trainer validate -
example kubernetes.md nodeSelector | says daemonset.apps/accelstat validate_chart --set vendor=nvidia --values -
pass "the API server accepts the manual's pod and its node selector"
