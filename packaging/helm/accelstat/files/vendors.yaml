# What each value of `vendor` means.
#   nodes       A node gets a pod if it matches all the expressions of any one item.
#   unless      But not if it has one of the labels of that other vendor's nodes.
#   off         The collectors that are left to other releases.
#   drm         Whether the pod may read tracefs and other users' descriptors.
#   privileged  Only a privileged container may open device nodes.

nvidia:
  # The GPU Operator changes these labels while it upgrades the driver or changes MIG mode. The first
  # exists from its release 26.7 on.
  nodes:
    - - {key: nvidia.com/gpu.deploy.client, operator: In, values: ["true"]}
    - - {key: nvidia.com/gpu.deploy.client, operator: DoesNotExist}
      - {key: nvidia.com/gpu.deploy.dcgm-exporter, operator: In, values: ["true"]}
  "off": [dpa, fdinfo, jobs, kfd, npu, oa, ranges.atrace, sqtt]

amd:
  nodes:
    - - {key: feature.node.kubernetes.io/amd-gpu, operator: Exists}
    - - {key: feature.node.kubernetes.io/amd-vgpu, operator: Exists}
    - - {key: feature.node.kubernetes.io/pci-1200_1002.present, operator: Exists}
    - - {key: feature.node.kubernetes.io/pci-0380_1002.present, operator: Exists}
    - - {key: amd.com/gpu.family, operator: Exists}
  "off": [cuda, dpa]
  drm: true
  privileged: true  # KFD hides a GPU's id from whoever may not open its render node

intel:
  nodes:
    - - {key: intel.feature.node.kubernetes.io/gpu, operator: Exists}
    - - {key: intel.feature.node.kubernetes.io/npu, operator: Exists}
    - - {key: feature.node.kubernetes.io/pci-0300_8086.present, operator: Exists}
    - - {key: feature.node.kubernetes.io/pci-0380_8086.present, operator: Exists}
  unless: amd  # whose pod reads every GPU with a DRM driver
  "off": [cuda, dpa, kfd, sqtt]
  drm: true

bluefield:
  nodes:
    - - {key: feature.node.kubernetes.io/pci-15b3.present, operator: Exists}
    - - {key: feature.node.kubernetes.io/pci-0200_15b3.present, operator: Exists}
    - - {key: feature.node.kubernetes.io/pci-0207_15b3.present, operator: Exists}
  "off": [cuda, fdinfo, jobs, kfd, npu, oa, ranges, sqtt]
  privileged: true
