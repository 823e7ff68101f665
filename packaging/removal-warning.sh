# shellcheck shell=sh
warn_of_removal() {
    agent=/usr/lib/ringprof/libringprof.so
    echo "ringprof: warning: a JVM that names $agent will no longer start."
    echo "ringprof: take that -agentpath out of JAVA_TOOL_OPTIONS and of command lines."
    grep -rlsF "$agent" /etc | sed 's/^/ringprof: it is named in /'
    grep -lsF "$agent" /proc/[0-9]*/maps | sed 's|/proc/\(.*\)/maps|ringprof: it is loaded in process \1, which runs on|'
}
