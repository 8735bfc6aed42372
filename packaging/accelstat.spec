# packaging/build.sh runs this on the files that CMake has installed into the folder "stage".
Name: accelstat
Version: %{package_version}
Release: 1
Summary: Prometheus exporter of accelerator use by process and thread
License: Apache-2.0 AND MIT AND BSD-3-Clause AND BSL-1.0 AND CC0-1.0 AND LGPL-2.1-or-later AND GPL-3.0-or-later WITH GCC-exception-3.1
Recommends: libtracecmd

# The private libraries are neither offered to other packages nor asked of them.
%global __provides_exclude_from ^/usr/lib/accelstat/
%global __requires_exclude ^lib(gcc_s|prometheus-cpp-core|stdc[+][+])[.]so
# Only those who build against the ranges library need pkg-config.
%global __requires_exclude_from ^/usr/share/pkgconfig/
%global _build_id_links none
%global __os_install_post %{nil}

%description
accelstat counts the cycles, instructions, executions and busy seconds that
each process, thread, pod, systemd unit and Slurm job spends on GPUs and on the
data-path accelerator of NVIDIA BlueField cards.

%install
cp -a "%{stage}/." "%{buildroot}"

# As is usual with RPM, the service is enabled only if the machine's presets say so.
%post
ldconfig
if [ "$1" -eq 1 ]; then
  systemctl --no-reload preset accelstat.service >/dev/null 2>&1 || :
fi

%preun
if [ "$1" -eq 0 ]; then
  systemctl disable --now accelstat.socket accelstat.service >/dev/null 2>&1 || :
fi

%postun
ldconfig
systemctl daemon-reload >/dev/null 2>&1 || :
if [ "$1" -ge 1 ]; then
  systemctl try-restart accelstat.service >/dev/null 2>&1 || :
fi

%files
%dir /etc/accelstat
%config(noreplace) /etc/accelstat/accelstat.yaml
/usr/bin/accelstat
/usr/include/accelstat
/usr/lib/accelstat
/usr/lib/cmake/accelstat
/usr/lib/libaccelstat-ranges.so*
/usr/lib/systemd/system/accelstat.service
/usr/lib/systemd/system/accelstat.socket
/usr/share/accelstat
/usr/share/bash-completion/completions/accelstat
/usr/share/fish/vendor_completions.d/accelstat.fish
/usr/share/pkgconfig/accelstat.pc
/usr/share/zsh/site-functions/_accelstat
%doc /usr/share/doc/accelstat
%license /usr/share/licenses/accelstat
%doc /usr/share/man/man1/accelstat.1.gz
