# shellcheck shell=bash
# Completion for gpushim. Commands, options and diagnoses are read from its help.

_gpushim_words() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "${COMP_WORDS[COMP_CWORD]}")
}

_gpushim_listed() {
    "$@" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p'
}

_gpushim_options() {
    "$@" --help 2>/dev/null | sed -n 's/^  [ -].. *\(--[a-z-]*\).*/\1/p; s/^  -., \(--[a-z-]*\).*/\1/p'
}

_gpushim() {
    local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} at
    COMPREPLY=()
    for ((at = 2; at < COMP_CWORD; at++)); do
        [[ $command == run && ${COMP_WORDS[at]} == -- ]] || continue
        if declare -F _command_offset >/dev/null; then
            _command_offset $((at + 1))
        elif [[ $previous == -- ]]; then
            mapfile -t COMPREPLY < <(compgen -c -- "$word")
        fi
        return
    done
    case $COMP_CWORD:$command:$previous:$word in
    1:*:-*) _gpushim_words "$(_gpushim_options "$program")" ;;
    1:*) _gpushim_words "$(_gpushim_listed "$program")" ;;
    *:--level:*) _gpushim_words "off normal all trace" ;;
    *:--on-finding:*) _gpushim_words "continue abort trap" ;;
    *:explain:*) _gpushim_words "$(_gpushim_listed "$program" explain)" ;;
    *:*:*:-*) _gpushim_words "$(_gpushim_options "$program" "$command")" ;;
    esac
}

complete -o default -F _gpushim gpushim
