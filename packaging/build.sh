#!/usr/bin/env bash
# build.sh BUILD-FOLDER OUTPUT-FOLDER [deb|rpm|image...] packages the accelstat that has been built.
# The image is made from the .deb. PACKAGE_VERSION, DEBFULLNAME and DEBEMAIL replace the defaults.
set -euo pipefail
shopt -s inherit_errexit
umask 022
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
build=$(realpath "$1")
mkdir -p "$2"
output=$(realpath "$2")
formats=("${@:3}")
((${#formats[@]} > 0)) || formats=(deb rpm image)

version=${PACKAGE_VERSION:-$("$build/accelstat" --version | cut -d' ' -f2)}
maintainer="${DEBFULLNAME:-accelstat developers} <${DEBEMAIL:-accelstat@packages.invalid}>"
architecture=$(dpkg --print-architecture)
deb=$output/accelstat_${version}_$architecture.deb
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

stage() {
  DESTDIR=$1 cmake --install "$build" --prefix /usr >/dev/null
}

make_deb() {
  local source=$work/deb/accelstat
  stage "$work/deb/stage"
  mkdir "$source"
  cp -r "$here/debian" "$source"
  MAINTAINER=$maintainer perl -pi -e 's/\@MAINTAINER\@/$ENV{MAINTAINER}/' "$source/debian/control"
  printf 'accelstat (%s) unstable; urgency=medium\n\n  * Version %s.\n\n -- %s  %s\n' "$version" \
    "$version" "$maintainer" "$(date -R -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")" \
    >"$source/debian/changelog"
  (cd "$source" && STAGE=$work/deb/stage dpkg-buildpackage --build=binary --no-sign)
  mv "$work"/deb/*.deb "$deb"
}

# Each distribution has its own versions of our libraries, if any. So the .rpm carries them, all but
# those that every one has under the same name. Prints their names.
bundle_libraries() {
  local root=$1 name path package
  local common='^lib(c|m|gcc_s|stdc\+\+|crypt|crypto|ssl|systemd|zstd|cap|gcrypt|gpg-error|lz4|lzma)\.so'
  ldd "$root/usr/bin/accelstat" | awk '$2 == "=>" { print $1, $3 }' | grep -vE "$common" |
    while read -r name path; do
      install -D "$path" "$root/usr/lib/accelstat/$name"
      patchelf --set-rpath /usr/lib/accelstat "$root/usr/lib/accelstat/$name"
      package=$(dpkg-query --search "$(realpath "$path")" | cut -d: -f1)
      install -D -m 644 "/usr/share/doc/$package/copyright" \
        "$root/usr/share/licenses/accelstat/$(dpkg-query -W -f '${Package}_${Version}' "$package")"
      echo "${name%%.so*}"
    done
  patchelf --set-rpath /usr/lib/accelstat "$root/usr/bin/accelstat"
}

make_rpm() {
  local root=$work/rpm/stage libraries
  stage "$root"
  strip "$root/usr/bin/accelstat" "$root"/usr/lib/accelstat/*.so "$root"/usr/lib/*.so.1
  gzip -9n "$root/usr/share/man/man1/accelstat.1"
  libraries=$(bundle_libraries "$root" | paste -sd'|')
  mv "$root/usr/share/doc/accelstat/LICENSE" "$root/usr/share/licenses/accelstat"
  rpmbuild -bb --define "_topdir $work/rpm" --define "_dbpath $work/rpm/db" --define "stage $root" \
    --define "package_version $version" --define "private_libraries $libraries" \
    "$here/accelstat.spec"
  mv "$work"/rpm/RPMS/*/*.rpm "$output"
}

make_image() {
  local context=$work/image name=localhost/accelstat:$version
  local buildah=(buildah --root "$work/store" --runroot "$work/run" --storage-driver vfs)
  mkdir -p "$context/root/var/lib/dpkg/status.d" "$context/debs"
  # apt works out what the .deb needs on a machine that has nothing.
  apt-get -qq install --yes --download-only --no-install-recommends -o Debug::NoLocking=true \
    -o Dir::State::status=/dev/null -o Dir::Cache="$context/debs" -o Dir::Cache::archives=. \
    -o APT::Sandbox::User="$(id -un)" "$deb"
  for package in "$context"/debs/*.deb "$deb"; do
    dpkg-deb --extract "$package" "$context/root"
    # Where image scanners look for the packages' versions.
    dpkg-deb --field "$package" >"$context/root/var/lib/dpkg/status.d/$(dpkg-deb -f "$package" Package)"
  done
  install -D -m 644 /usr/lib/os-release "$context/root/etc/os-release"
  install -m 644 /etc/debian_version "$context/root/etc"
  # NVIDIA's toolkit adds its libraries to the loader's cache only if the image has one.
  echo 'include /etc/ld.so.conf.d/*.conf' >"$context/root/etc/ld.so.conf"
  /sbin/ldconfig -r "$context/root"
  # Only iconv uses these, and nothing here calls it.
  rm -r "$context"/root/usr/lib/*/gconv
  tar -c -f "$context/root.tar" -C "$context/root" --owner=0 --group=0 .
  "${buildah[@]}" build --isolation chroot --pull-never --build-arg "VERSION=$version" \
    --file "$here/Containerfile" --tag "$name" "$context"
  "${buildah[@]}" push "$name" "oci-archive:$output/accelstat_${version}_$architecture.oci.tar:$name"
  "${buildah[@]}" rmi --all
}

# The tools say much, and all of it is of use only when one fails.
exec 3>&2
trap 'cat "$work/log" >&3' ERR
set -E
for format in "${formats[@]}"; do
  "make_$format" >"$work/log" 2>&1
done
ls -1 "$output"/accelstat[-_]"$version"[-_]*
