#!/usr/bin/env bash
# Prints the plain manifest: packaging/render.sh >packaging/accelstat.yaml
set -euo pipefail
cat <<'END'
# The Helm chart with its defaults, for Kubernetes 1.30 or later. packaging/render.sh makes it.
# Set the image, then: kubectl apply -f accelstat.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: accelstat
  labels:
    # hostPID, hostPath and SYS_PTRACE each need this level.
    pod-security.kubernetes.io/enforce: privileged
END
helm template accelstat "$(dirname "${BASH_SOURCE[0]}")/helm/accelstat" --namespace accelstat \
  --kube-version 1.30.0 | grep -v '^$'
