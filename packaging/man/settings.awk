# Turns the default file into a list: each setting is some comment lines, then "#key = value".
/^$/ { text = "" }
/^# / { text = text "\n" escape(substr($0, 3)) }
/^#[a-z]/ { print ".TP\n\\fB" escape(substr($0, 2)) "\\fR" text }
