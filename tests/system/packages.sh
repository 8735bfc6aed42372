#!/usr/bin/env bash
# The packages and the units, as far as they can be checked without installing them.
# shellcheck source=tests/system/checks.sh
source tests/system/checks.sh
make_work_folder
deb=build/packages/accelstat_$(version)_amd64.deb
root=$work/root

lintian --fail-on error,warning --allow-root "$deb"
pass "lintian has no error and no warning"

refuses conffiles dpkg-deb --info "$deb" conffiles
pass "no upgrade of the .deb asks about a file of settings"

(cd build/packages && sha256sum --check --quiet SHA256SUMS)
same "$(wc -l <build/packages/SHA256SUMS)" 7
same "$(dpkg-deb --field "${deb/amd64/arm64}" Architecture Depends | xargs)" \
  "Architecture: arm64 Depends: libc6 (>= 2.28)"
for rpm in build/packages/accelstat-"$(version)"-1.{x86_64,aarch64}.rpm; do
  needs=$(rpm --dbpath "$work/rpm" --query --package --requires "$rpm")
  same "$(sed -E '\,^(/bin/sh|config\(|rpmlib\(|rtld\(|ld-linux|lib(c|dl|m|pthread|rt)\.so),d' <<<"$needs")" ""
done
same "$(tar -xOf "build/packages/accelstat_$(version).oci.tar" "blobs/sha256/$(
  tar -xOf "build/packages/accelstat_$(version).oci.tar" index.json | jq -r '.manifests[0].digest[7:]')" |
  jq -r '.manifests[].platform.architecture' | xargs)" "amd64 arm64"
pass "there are packages for both architectures, with checksums, and they need only glibc"

dpkg-deb --extract "$deb" "$root"
# The units that ours name, and the programs that they run.
cp -rn /lib/systemd/system "$root/lib/systemd"
install -D /bin/sh "$root/bin/sh"
is_silent systemd-analyze verify --root="$root" --man=no --recursive-errors=no \
  accelstat.service accelstat.socket
systemd-analyze security --root="$root" --offline=true --threshold=30 accelstat.service | tail -n 1
pass "systemd takes the units, and scores the service 3.0 or better"

same "$(MANWIDTH=80 man --warnings --local-file "$root/usr/share/man/man1/accelstat.1.gz" 2>&1 \
  >"$work/manual")" ""
says --web.config.file=FILE cat "$work/manual"
pass "the man page renders"

PATH=$root/usr/bin:$PATH
share=$root/usr/share

# complete_in_SHELL LINE prints what the tab key offers.
complete_in_bash() (
  trap - ERR # as in a user's shell: a search that finds nothing has not failed
  set +e +o pipefail
  # shellcheck source=packaging/completions/accelstat.bash
  source "$share/bash-completion/completions/accelstat"
  read -ra COMP_WORDS <<<"$1"
  COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
  _accelstat accelstat
  echo "${COMPREPLY[@]}"
)

complete_in_fish() {
  HOME=$work fish --no-config -c "source $share/fish/vendor_completions.d/accelstat.fish
    complete --do-complete '$1'"
}

# zsh completes only at a terminal. The line is then run as the arguments of echo.
complete_in_zsh() {
  HOME=$work timeout 60 zsh -fs "$1" "$share/zsh/vendor-completions" <<'END'
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell "fpath=($2 \$fpath); autoload compinit; compinit -uD; bindkey -e; echo set\$((1+1))"
zpty -r shell output '*set2*'
zpty -w shell "$1"$'\t\C-aprint -r -- done$((1+1)) \C-e; exit'
zpty -r shell output '*done2*'$'\n' || exit
echo "${output##*done2}"
END
}

for shell in bash fish zsh; do
  says replay "complete_in_$shell" 'accelstat rep'
  says copy-probes "complete_in_$shell" 'accelstat cop'
  says --web.config.file "complete_in_$shell" 'accelstat --web.con'
  says --pci-addr "complete_in_$shell" 'accelstat stat --pci'
  says --runtime.directory "complete_in_$shell" 'accelstat stop --run'
  [[ $("complete_in_$shell" 'accelstat stop --web.tele') != *telemetry-path* ]]
done
pass "bash, fish and zsh complete commands and flags"
