# What the system tests share. Each stops at its first failure.
# shellcheck shell=bash
set -euo pipefail
set -o errtrace
trap 'echo "FAILED at $LINENO of ${BASH_SOURCE[0]}, called from: $(caller 0 || true; caller 1 || true)" >&2' ERR

pass() { echo "ok: $*"; }

fail() {
  echo "$*" >&2
  return 1
}

# same ACTUAL EXPECTED
same() {
  [[ $1 == "$2" ]] || fail "expected \"$2\", but got \"$1\""
}

# says TEXT COMMAND... holds if the command succeeds, and TEXT is in its output.
says() {
  local output
  output=$("${@:2}" 2>&1) && [[ $output == *"$1"* ]] && return
  fail "expected \"$1\" from ${*:2}, but got: $output"
}

# is_silent COMMAND... holds if the command succeeds, and prints nothing.
is_silent() {
  local output
  output=$("$@" 2>&1) && [[ -z $output ]] && return
  fail "expected nothing from $*, but got: $output"
}

# refuses TEXT COMMAND... holds if the command fails, and TEXT is in its output.
refuses() {
  local output
  ! output=$("${@:2}" 2>&1) && [[ $output == *"$1"* ]] && return
  fail "expected ${*:2} to fail with \"$1\", but got: $output"
}

# eventually COMMAND... The deadline is only there to end a test that has failed.
eventually() {
  local deadline=$((SECONDS + ${patience:-120}))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || {
      "$@"
      return
    }
    sleep 0.3
  done
}

# example PAGE TEXT prints the manual's first block of code that has TEXT.
example() {
  awk -v text="$2" '
    /^ *```/ && inside && index(block, text) { printf "%s", block; found = 1; exit }
    /^ *```/ { inside = !inside; indent = index($0, "`"); block = ""; next }
    { block = block substr($0, indent) "\n" }
    END { exit !found }' "docs/$1" || fail "docs/$1 has no example with \"$2\""
}

# run_example PAGE TEXT runs it as written. We are root already, and REGISTRY is a placeholder.
run_example() {
  local commands
  commands=$(example "$@") &&
    bash -ec "sudo() { \"\$@\"; }; ${commands//REGISTRY/localhost}"
}

# Makes the folder $work. At exit it is removed, and the processes in $started are ended. After a
# failure, the ends of its logs are shown.
make_work_folder() {
  work=$(mktemp -d)
  started=()
  trap clean_up EXIT
}

clean_up() {
  (($? == 0)) || find "$work" -maxdepth 1 -name '*.log' -exec tail --verbose --lines=20 {} +
  ((${#started[@]} == 0)) || { kill -KILL "${started[@]}" && wait; } 2>/dev/null || true
  rm -rf --one-file-system "$work"
}

version() { build/accelstat --version | cut -d' ' -f2; }
chart=packaging/helm/accelstat

# render [HELM-FLAG...]
render() { build/tools/kubernetes/bin/helm template accelstat "$chart" --namespace accelstat "$@"; }
