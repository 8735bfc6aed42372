#!/usr/bin/env bash
# The chart's pod from the packaged image, under a real kubelet and containerd in a guest.
# shellcheck source=tests/system/qemu.sh
source tests/system/qemu.sh

# It serves as the workloads' image, and as every pod's sandbox.
make_busybox_image() {
  local buildah=(buildah --root "$work/store" --runroot "$work/run" --storage-driver vfs) container
  container=$("${buildah[@]}" from scratch)
  "${buildah[@]}" copy --quiet "$container" build/tools/busybox/bin/busybox /busybox
  "${buildah[@]}" config --cmd '["/busybox", "sleep", "100000"]' "$container"
  "${buildah[@]}" commit --quiet "$container" "oci-archive:$files/busybox.tar:localhost/busybox:1"
}

make_root_disk guest-kubelet bookworm "linux-image-$kernel" apparmor containerd \
  containernetworking-plugins iproute2 iptables python3-grpcio runc
gather_files
build_drivers
make_busybox_image >/dev/null
cp build/tools/kubelet/bin/kubelet tests/stand_ins/{device_plugin,messages}.py "$files"
# With no API server it is a static pod, which cannot have a ConfigMap.
render --set vendor=intel | yq 'select(.kind == "DaemonSet").spec.template
  | {apiVersion: "v1", kind: "Pod", metadata: (.metadata + {name: "accelstat"}), spec}
  | .spec.containers[0].args += ["--series.warmup=0"]
  | (.spec.volumes[] | select(.configMap)) |= {name, hostPath: {path: "/test/configmap"}}' \
  >"$files/accelstat.json"
boot kubelet 2400
