# shellcheck shell=bash
# Completes ringprof's commands, options and settings from what the command itself prints.
_ringprof() {
    local command=$1 typed=$2 previous=$3 words
    if [ "$COMP_CWORD" = 1 ]; then
        words="--help --version $("$command" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z][^ ]*\).*/\1/p')"
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
        [ "$previous" != -- ] || mapfile -t COMPREPLY < <(compgen -c -- "$typed")
        return
    elif [[ $typed == -* ]]; then
        words=$("$command" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  \(-.,\)\{0,1\} *\(--[a-z-]*\).*/\2/p')
    elif [[ $previous != [-=]* && $("$command" "${COMP_WORDS[1]}" --help 2>/dev/null) == *KEY=VALUE* ]]; then
        words=$("$command" check 2>/dev/null | sed -n 's/^\([a-z][a-z.]*\)  .*/\1=/p')
        compopt -o nospace 2>/dev/null
    fi
    mapfile -t COMPREPLY < <(compgen -W "${words-}" -- "$typed")
}
complete -o default -F _ringprof ringprof
