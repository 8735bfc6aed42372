# The commands and flags come from --help, so they are the installed ones.

function __accelstat_flags
    accelstat $argv --help 2>/dev/null | string match -- '  -*' |
        string match --all --regex --groups-only -- '--([a-z.-]+)'
end

for flag in (__accelstat_flags)
    complete -c accelstat -n __fish_use_subcommand -l $flag
end

for name in (accelstat --help 2>/dev/null | sed -n '/^Subcommands:/,$s/^  \([a-z-]\+\) .*/\1/p')
    complete -c accelstat -n __fish_use_subcommand -a $name
    for flag in (__accelstat_flags $name)
        complete -c accelstat -n "__fish_seen_subcommand_from $name" -l $flag
    end
end
