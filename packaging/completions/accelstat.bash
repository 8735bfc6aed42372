# Completion for bash. The commands and flags come from --help, so they are the installed ones.
# shellcheck shell=bash

_accelstat() {
  local current=${COMP_WORDS[COMP_CWORD]} commands command=() word words=
  commands=$("$1" --help 2>/dev/null | sed -n '/^Subcommands:/,$s/^  \([a-z-]\+\) .*/\1/p')
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word != -- ]] || return 0
    if ((${#command[@]} == 0)) && grep -qxF -- "$word" <<<"$commands"; then command=("$word"); fi
  done

  if [[ $current == -* ]]; then
    words=$("$1" "${command[@]}" --help 2>/dev/null | grep '^  -' | grep -oE -- '--[a-z.-]+' | sort -u)
  elif [[ ${#command[@]} == 0 && $current != = && ${COMP_WORDS[COMP_CWORD - 1]} != = ]]; then
    words=$commands
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

# With nothing else to offer, it completes file names.
complete -o default -F _accelstat accelstat
