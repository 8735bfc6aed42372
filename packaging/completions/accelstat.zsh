#compdef accelstat
# The commands and flags come from --help, so they are the installed ones.

local program=$words[1]
local -a names given flags
names=(${(f)"$($program --help 2>/dev/null | sed -n '/^Subcommands:/,$s/^  \([a-z-]\+\) .*/\1/p')"})
given=(${words[2,CURRENT-1]})
given=(${given:*names})

if compset -P '--*='; then
  _files
elif [[ $PREFIX == -* ]]; then
  flags=(${(f)"$($program $given[1] --help 2>/dev/null | grep '^  -' |
    grep -oE -- '--[a-z.-]+')"})
  compadd -a flags
elif (($#given == 0)); then
  compadd -a names || _files
else
  _files
fi
