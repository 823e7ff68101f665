# Completes ringprof's commands and options from its own help.
function __ringprof_commands
    ringprof --help | string replace --regex --filter '^  ([a-z]\S*) +' '$1\t'
end

function __ringprof_options
    set --local words (commandline --tokenize --cut-at-cursor --current-process)
    contains -- -- $words; and return
    ringprof $words[2] --help 2>/dev/null | string replace --regex --filter '^  (?:-.,)? *(--[a-z-]+).*  ' '$1\t'
end

complete --command ringprof --condition __fish_use_subcommand --no-files --arguments '(__ringprof_commands)'
complete --command ringprof --condition 'string match --quiet -- "-*" (commandline --current-token)' \
    --arguments '(__ringprof_options)'
