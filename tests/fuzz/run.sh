#!/usr/bin/env bash
# run.sh FOLDER SECONDS TARGET runs one of FOLDER/fuzz's targets. Its corpus grows there, and what it
# finds is left there.
set -euo pipefail
folder=$1 seconds=$2 target=$3
log=$folder/$target.log
mkdir -p "$folder/corpus/$target"
# Most targets read their input from a file.
[[ ! -w /dev/shm ]] || export TMPDIR=/dev/shm

if "$folder/fuzz" --target="$target" --seeds="$folder/corpus/$target" "$folder/corpus/$target" \
  -seed=1 -max_len=65536 -max_total_time="$seconds" -timeout=20 -rss_limit_mb=1024 -malloc_limit_mb=256 \
  -artifact_prefix="$folder/$target-" >"$log" 2>&1; then
  echo "$target: $(grep ^Done "$log")"
else
  echo "$target: FAILED"
  grep -v '^#[0-9]' "$log" | tail -n 60
  exit 1
fi
