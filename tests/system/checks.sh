# What the system tests share. Each stops at its first failure.
# shellcheck shell=bash
set -Eeuo pipefail
trap 'echo "FAILED: ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR

pass() { echo "ok: $*"; }

# same ACTUAL EXPECTED
same() {
  [[ $1 == "$2" ]] || ! echo "expected \"$2\", but got \"$1\"" >&2
}

# says TEXT COMMAND... holds if the command succeeds, and TEXT is in its output.
says() {
  local output
  output=$("${@:2}" 2>&1) && [[ $output == *"$1"* ]] && return
  ! echo "expected \"$1\" from ${*:2}, but got: $output" >&2
}

# refuses TEXT COMMAND... holds if the command fails, and TEXT is in its output.
refuses() {
  local output
  ! output=$("${@:2}" 2>&1) && [[ $output == *"$1"* ]] && return
  ! echo "expected ${*:2} to fail with \"$1\", but got: $output" >&2
}

# eventually COMMAND... The deadline is only there to end a test that has failed.
eventually() {
  local deadline=$((SECONDS + 120))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || {
      "$@"
      return
    }
    sleep 0.3
  done
}

# Makes the folder $work. At exit it is removed, and the processes in $started are ended.
make_work_folder() {
  work=$(mktemp -d)
  started=()
  trap 'for pid in "${started[@]}"; do kill -KILL "$pid" 2>/dev/null || true; done
    wait 2>/dev/null; rm -rf "$work"' EXIT
}

version() { build/accelstat --version | cut -d' ' -f2; }
chart=packaging/helm/accelstat

# render [HELM-FLAG...]
render() { build/kubernetes/bin/helm template accelstat "$chart" --namespace accelstat "$@"; }
