#!/usr/bin/env bash
# tidy.sh BUILD-FOLDER FILE runs clang-tidy, unless the file has passed before with the same input.
# ccache cannot do this for it, and clang-tidy takes several times as long as the compiler.
set -euo pipefail
build=$1
file=$2

# The file and every project header that it reaches, the configuration, and the versions of the
# packages that hold clang-tidy and the other headers.
inputs() {
  g++ -std=c++20 -I. -Icollectors/probes/ranges/include -MM -MG "$file" |
    grep -oE '[^ ]+\.([ch]pp|h)\b' | while read -r input; do
    [[ ! -f $input ]] || sha256sum <"$input"
  done
  git ls-files --cached --others --exclude-standard '*.clang-tidy' "$0" | xargs cat
  grep -F -- "-c $file\"" "$build/compile_commands.json" | sed "s|$PWD||g"
  dpkg-query -W 'clang-tidy-19' 'catch2' '*-dev' 2>/dev/null || date +%s%N
}

passed=${XDG_CACHE_HOME:-$HOME/.cache}/accelstat-tidy/$(inputs | sha256sum | cut -c1-64)
[[ ! -e $passed ]] || exit 0
if ! findings=$(clang-tidy-19 -p "$build" --quiet "$file" 2>&1); then
  echo "$findings"
  exit 1
fi
mkdir -p "$(dirname "$passed")"
touch "$passed"
