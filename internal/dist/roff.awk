# Turns the --help of one command into roff. With top=1 it is a program's own help, and gives the
# page's first sections; otherwise it gives the body of a subsection.

function escape(s) {
  gsub(/\\/, "&e", s)
  gsub(/-/, "\\-", s)
  return "\\&" s
}

function end_block() {
  if (literal) print ".fi\n.RE"
  literal = 0
}

function block(title) {
  print ".PP" (title ? "\n" title : "") "\n.RS 4\n.nf"
  literal = 1
}

NF == 0 { next }
/^Use ".*" for more information/ { next }

/^[A-Z].*:$/ && (section || $0 == "Usage:") {
  end_block()
  section = $0
  if (section == "Usage:") block()
  else if (section == "Examples:" || section == "Aliases:") block(section)
  else if (top && section == "Flags:") print ".SH OPTIONS"
  else if (top && section != "Global Flags:") print ".SS " substr(section, 1, length(section) - 1)
  next
}

!section { print escape($0); next }
{ sub(/^ +/, "") }
literal { print section == "Usage:" ? "\\fB" escape($0) "\\fR" : escape($0); next }
!top && (section == "Global Flags:" || /^-h, --help/) { next }

# A flag or a command, then its description.
match($0, section ~ /Flags:/ ? "  +" : " +") {
  print ".TP\n\\fB" escape(substr($0, 1, RSTART - 1)) "\\fR\n" escape(substr($0, RSTART + RLENGTH))
}

END { end_block() }
