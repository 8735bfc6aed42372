#!/usr/bin/env bash
# tidy.sh BUILD-FOLDER FILE runs clang-tidy, unless the file has passed before with the same input.
# ccache cannot do this for it, and clang-tidy takes several times as long as the compiler.
set -euo pipefail
build=$1
file=$2

# The file and every header that it reaches, the configuration, and clang-tidy's version.
inputs() {
  local libraries
  read -ra libraries < <(pkg-config --cflags libdrm libtracecmd libtracefs)
  g++ -std=c++20 -I. -Iprobes/ranges/include "${libraries[@]}" -M -MG "$file" |
    grep -oE '[^ \\]+' | while read -r input; do
    [[ ! -f $input ]] || echo "$input"
  done | xargs cat
  git ls-files --cached --others --exclude-standard '*.clang-tidy' "$0" | xargs cat
  grep -F -- "-c $file\"" "$build/compile_commands.json" | sed "s|$PWD||g"
  clang-tidy-19 --version | grep version
}

passed=${XDG_CACHE_HOME:-$HOME/.cache}/accelstat-tidy/$(inputs | sha256sum | cut -c1-64)
[[ ! -e $passed ]] || exit 0
if ! findings=$(clang-tidy-19 -p "$build" --quiet "$file" 2>&1); then
  echo "$findings"
  exit 1
fi
mkdir -p "$(dirname "$passed")"
touch "$passed"
