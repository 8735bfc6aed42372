# The arguments of `podman run`, one a line, that confine a container as a DaemonSet's pod would be.
select(.kind == "DaemonSet") | .spec.template.spec as $pod | $pod.containers[0]
| (.securityContext
    | "--user=\(.runAsUser)",
      (select(.privileged) | "--privileged"),
      (select(.readOnlyRootFilesystem) | "--read-only", "--read-only-tmpfs=false"),
      (select(.allowPrivilegeEscalation == false) | "--security-opt=no-new-privileges"),
      (select(.appArmorProfile.type == "Unconfined") | "--security-opt=apparmor=unconfined"),
      (select(.seccompProfile.type != "RuntimeDefault") | "--security-opt=seccomp=unconfined"),
      "--cap-drop=\(.capabilities.drop[]?)",
      "--cap-add=\(.capabilities.add[]?)"),
  (select($pod.hostPID) | "--pid=host"),
  # A limit, though the chart only requests it.
  "--memory=\(.resources.requests.memory | sub("Mi"; "m"))",
  (.env[]? | select(.value) | "--env=\(.name)=\(.value)"),
  (.volumeMounts[] as $mount | $pod.volumes[] | select(.name == $mount.name)
    | "--volume=\(.hostPath.path // "/test/configmap"):\($mount.mountPath)"
      + if $mount.readOnly then ":ro" else "" end),
  .image,
  .args[]
