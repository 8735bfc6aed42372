#!/usr/bin/env bash
# The .deb, the image and the .rpm in a guest. The upgrade is from OLD_DEB, if that names a file.
# shellcheck source=tests/system/qemu.sh
source tests/system/qemu.sh

podman_flags() { render "$@" | yq . | jq -r -f tests/system/podman_flags.jq; }

# An OLD_DEB of the first release needs these.
old_libraries=(
  libdeflate0 libfmt9 libprometheus-cpp-core1.0 libpugixml1v5 libspdlog1.10 libtracecmd1
  libyaml-cpp0.7
)
make_root_disk guest bookworm "linux-image-$kernel" apparmor crun podman rpm "${old_libraries[@]}"
gather_files
build_drivers
mkdir "$files/doca"
cp -a build/stand_ins/doca/*.so.2 "$files/doca"
cp -a build/stand_ins/gpu build/dpa_workload "$files"
cp "build/packages/accelstat-$(version)-1.x86_64.rpm" "$files/new.rpm"
ARCHITECTURES=amd64 PACKAGE_VERSION=0.0.1 packaging/build.sh build/portable "$files/old" deb rpm >/dev/null
[[ -z ${OLD_DEB:-} ]] || cp "$OLD_DEB" "$files"/old/*.deb
podman_flags >"$files/default.flags"
podman_flags --set doca.enabled=true >"$files/doca.flags"
podman_flags --set vendor=bluefield >"$files/bluefield.flags"
podman_flags --set vendor=nvidia >"$files/nvidia.flags"
boot deb,image,rpm 1200
