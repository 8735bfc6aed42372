#!/usr/bin/env bash
# build.sh BUILDS OUTPUT-FOLDER [deb|rpm|tarball|image...] packages what ./dev package has built in
# BUILDS/amd64 and BUILDS/arm64. ARCHITECTURES, PACKAGE_VERSION, DEBFULLNAME and DEBEMAIL replace the
# defaults.
set -euo pipefail
shopt -s inherit_errexit
umask 022
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
builds=$(realpath "$1")
mkdir -p "$2"
output=$(realpath "$2")
formats=("${@:3}")
((${#formats[@]} > 0)) || formats=(deb rpm tarball image)
read -ra architectures <<<"${ARCHITECTURES:-amd64 arm64}"
declare -A processors=([amd64]=x86_64 [arm64]=aarch64)

cached() { sed -n "s/^$1:[A-Z]*=//p" "$builds/${architectures[0]}/CMakeCache.txt"; }
tools=$(cached ACCELSTAT_TOOLS)
version=${PACKAGE_VERSION:-$(cached CMAKE_PROJECT_VERSION)}
maintainer="${DEBFULLNAME:-accelstat developers} <${DEBEMAIL:-accelstat@packages.invalid}>"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# copy_licences ARCHITECTURE FOLDER, of all that is linked in or carried.
copy_licences() {
  local libraries=$tools/libraries-$1 package package_version
  mkdir -p "$2"
  cp "$libraries/versions" "$2/VERSIONS"
  while read -r package package_version; do
    cp "$libraries/usr/share/doc/$package/copyright" "$2/${package}_${package_version#*:}"
  done <"$libraries/versions"
  cp "$tools/portable/share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION" "$2/libstdc++_and_libgcc"
  cp /usr/share/common-licenses/{Apache-2.0,GPL-3,LGPL-2.1} "$2"
}

# Makes $work/ARCHITECTURE, the files that every format holds.
stage() {
  local root=$work/$1 binaries
  DESTDIR=$root cmake --install "$builds/$1" --prefix /usr
  binaries=("$root"/usr/{bin/accelstat,lib/accelstat/*.so,lib/accelstat/daemon/*,lib/*.so.1})
  "$tools/portable/bin/${processors[$1]}-conda-linux-gnu-strip" --strip-unneeded "${binaries[@]}"
  # The compiler writes its own folder into each.
  patchelf --remove-rpath "${binaries[@]}"
  # shellcheck disable=SC2016 # the loader expands it
  patchelf --force-rpath --set-rpath '$ORIGIN/../lib/accelstat/daemon' "$root/usr/bin/accelstat"
  copy_licences "$1" "$root/usr/share/doc/accelstat/licenses"
}

make_deb() {
  local source=$work/deb-$1/accelstat
  mkdir -p "$source"
  cp -r "$here/debian" "$source"
  MAINTAINER=$maintainer perl -pi -e 's/\@MAINTAINER\@/$ENV{MAINTAINER}/' "$source/debian/control"
  printf 'accelstat (%s) unstable; urgency=medium\n\n  * Version %s.\n\n -- %s  %s\n' "$version" \
    "$version" "$maintainer" "$(date -R -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")" \
    >"$source/debian/changelog"
  (cd "$source" && STAGE=$work/$1 dpkg-buildpackage --build=binary --no-sign --host-arch="$1" \
    --no-check-builddeps)
  mv "$work/deb-$1"/*.deb "$output"
}

make_rpm() {
  local top=$work/rpm-$1
  mkdir "$top"
  cp -a "$work/$1" "$top/stage"
  mkdir "$top/stage/usr/share/licenses"
  mv "$top/stage/usr/share/doc/accelstat/licenses" "$top/stage/usr/share/licenses/accelstat"
  gzip -9n "$top/stage/usr/share/man/man1/accelstat.1"
  rpmbuild -bb --target "${processors[$1]}" --define "_topdir $top" --define "_dbpath $top/db" \
    --define "stage $top/stage" --define "package_version $version" "$here/accelstat.spec"
  mv "$top"/RPMS/*/*.rpm "$output"
}

make_tarball() {
  local name=accelstat-$version-linux-$1
  tar -czf "$output/$name.tar.gz" -C "$work/$1" --owner=0 --group=0 --transform="s|^usr|$name|S" usr
}

buildah=(buildah --root "$work/store" --runroot "$work/run" --storage-driver vfs)
image=localhost/accelstat:$version

make_image() {
  local context=$work/image-$1
  mkdir "$context"
  cp -a "$tools/image-$1" "$context/root"
  cp -a "$work/$1/." "$context/root"
  cp -r "$tools/libraries-$1/var" "$context/root" # so that scanners see what is linked in
  rm "$context"/root/{packages,versions}
  install -D -m 644 /usr/lib/os-release "$context/root/etc/os-release"
  install -m 644 /etc/debian_version "$context/root/etc"
  # Only iconv uses these, and nothing here calls it.
  rm -r "$context"/root/usr/lib/*/gconv
  # NVIDIA's toolkit adds its libraries to the loader's cache only if the image has one. For another
  # architecture this one is empty, which does no harm.
  echo 'include /etc/ld.so.conf.d/*.conf' >"$context/root/etc/ld.so.conf"
  /sbin/ldconfig -X -r "$context/root"
  tar -c -f "$context/root.tar" -C "$context/root" --owner=0 --group=0 .
  rm -r "$context/root"
  "${buildah[@]}" build --isolation chroot --pull-never --build-arg "VERSION=$version" --arch "$1" \
    --file "$here/Containerfile" --manifest "$image" "$context"
}

make_all() {
  local architecture format
  for architecture in "${architectures[@]}"; do
    stage "$architecture"
    for format in "${formats[@]}"; do "make_$format" "$architecture"; done
  done
  [[ " ${formats[*]} " == *' image '* ]] || return 0
  "${buildah[@]}" manifest push --all "$image" "oci-archive:$output/accelstat_$version.oci.tar:$image"
  "${buildah[@]}" rmi --all
}

# The tools say much, and all of it is of use only when one fails.
exec 3>&2
trap 'cat "$work/log" >&3' ERR
set -E
make_all >"$work/log" 2>&1
cd "$output"
sha256sum accelstat[-_]"$version"[-_.]* >SHA256SUMS
ls -1 "$output"/accelstat[-_]"$version"[-_.]*
