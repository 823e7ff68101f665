#compdef ringprof
# Completes ringprof's commands and options from its own help.
local -a offers
local dashes=${words[(i)--]}

if (( CURRENT == 2 )); then
    offers=(${(f)"$($words[1] --help | sed -n '/^Commands:/,/^$/s/^  \([a-z][^ ]*\) */\1:/p')"})
    _describe command offers
elif (( dashes < CURRENT )); then
    shift $dashes words
    (( CURRENT -= dashes ))
    _normal
elif [[ $PREFIX == -* ]]; then
    offers=(${(f)"$($words[1] $words[2] --help 2>/dev/null | sed -n 's/^  \(-.,\)\{0,1\} *\(--[a-z-]*\).*  /\2:/p')"})
    _describe option offers
else
    _files
fi
