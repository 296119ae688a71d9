#!/bin/bash
# Completion for levee. Commands and flags are read from its --help, so they cannot go stale.

_levee_values() {
    case $1 in
    --access) echo none queries super ;;
    --permissions) echo data structure code ;;
    --dialect) echo postgres sqlite mysql tsql generic ;;
    --decision) echo allow approve deny approved rejected expired withdrawn unattended ;;
    --event) echo connect disconnect statement result metadata lookup approval policy trail ;;
    --log-level) echo debug info warning error ;;
    esac
}

_levee() {
    local levee=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} choices
    if ((COMP_CWORD == 1)); then
        choices="--help --version $("$levee" --help | sed -nE 's/^  ([a-z-]+)  +.*/\1/p')"
    elif [[ $word == -* ]]; then
        choices="--help $("$levee" "$command" --help 2>/dev/null |
            sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p')"
    elif [[ $command == audit && $COMP_CWORD == 2 ]]; then
        choices=verify
    else
        choices=$(_levee_values "$previous")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _levee levee
