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
    --controllers=daemonset,serviceaccount,garbagecollector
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

has_pods_on() {
  local nodes
  nodes=$(kubectl get pods -o json | jq -r '[.. | .matchFields?[]?.values[]] | sort | join(" ")') &&
    same "$nodes" "$1"
}

# scrape_config POD is what the operator makes of the PodMonitor: its own target labels, and then the
# monitor's rules. Debian's Prometheus cannot discover pods, so it is told what it would have found.
scrape_config() {
  kubectl get podmonitor accelstat -o json | jq --argjson pod "$(kubectl get pod "$1" -o json)" '
    .spec.podMetricsEndpoints[0] as $endpoint | $pod.spec.containers[0] as $container
    | {scrape_configs: [{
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
      ] + [$endpoint.relabelings[] | with_entries(.key |= gsub("(?<c>[A-Z])"; "_" + (.c | ascii_downcase)))])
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

start_cluster
{
  add_node cpu linux
  add_node gpu linux nvidia.com/gpu=present:NoSchedule
  add_node reserved linux team=other:NoSchedule
  add_node windows windows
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
render | sed s/hostPID/hostPid/ >"$work/misspelt.yaml"
refuses hostPid validate "$work/misspelt.yaml"
pass "the API server accepts the chart under strict validation, with defaults and with every value"

helm install accelstat "$chart" --set podMonitor.enabled=true,prometheusRule.enabled=true \
  --set 'config.demo.enabled=true,config.series.limit=1000000' >/dev/null
eventually has_pods_on "cpu gpu"
pass "helm installs it, and the controller makes its pods"

# In place of a scheduler and a kubelet: the daemon runs here, with the settings of the ConfigMap.
pod=$(kubectl get pods -o jsonpath='{.items[0].metadata.name}')
jq -n --arg pod "$pod" '{apiVersion: "v1", kind: "Binding", metadata: {name: $pod},
  target: {kind: "Node", name: "gpu"}}' | kubectl create -f - >/dev/null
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
