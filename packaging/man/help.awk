# Turns a help text into sections. It holds the usage, a summary, lists under headings, and then free text.
function section(name) {
    if (name != current)
        print ".SH " name
    current = name
}

NR == 1 { usage = substr($0, length("Usage: ") + 1) }
NR == 3 {
    sub(/\.$/, "")
    section("NAME")
    print page " \\- " tolower(substr($0, 1, 1)) escape(substr($0, 2))
    section("SYNOPSIS")
    print escape(usage)
}
NR <= 3 { next }

/^(Commands|Options):$/ { section(toupper(substr($0, 1, length($0) - 1))); listing = 1; next }
/^$/ { listing = 0; opening = 1; next }
listing {
    sub(/^ +/, "")
    match($0, current == "COMMANDS" ? " +" : "  +")
    print ".TP\n\\fB" escape(substr($0, 1, RSTART - 1)) "\\fR\n" escape(substr($0, RSTART + RLENGTH))
    next
}
{
    if (opening && current == "DESCRIPTION")
        print ".PP"
    opening = 0
    section("DESCRIPTION")
    print escape($0)
}
