#!/usr/bin/env bash
# ./dev on a bare Debian 13, whose compiler and libraries are newer, and whose Catch2 is version 3.
# shellcheck source=tests/system/checks.sh
source tests/system/checks.sh
make_work_folder

git archive --prefix=accelstat/ --output="$work/source.tar" HEAD
# shellcheck disable=SC2016 # mmdebstrap gives each hook its $1
mmdebstrap --quiet --variant=apt --include=git --customize-hook="tar-in $work/source.tar /root" \
  --customize-hook='chroot "$1" env -u ACCELSTAT_NO_SKIPS /root/accelstat/dev test -L unit >'"$work/test.log 2>&1" \
  trixie /dev/null
says "100% tests passed" cat "$work/test.log"
pass "on Debian 13, ./dev builds everything and the unit tests pass"
