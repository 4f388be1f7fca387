#!/bin/sh
# manual.sh POREL FRAME: prints the manual page FRAME, with each command's --help in the place of
# its line @COMMANDS@.  So a flag is described once.
set -eu

help_as_roff() {
  sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e 's/…/.../g' | awk '
    function close_section() {
      if (shared != "") print ".PP\nAs above: " substr(shared, 3) "."
      shared = ""
    }
    /^\.SS / { close_section(); print; next }
    /^Usage:$/ || /^(Help|Application) Options:/ || /^  \\-h, / { next }
    /^$/ { gap = 1; next }
    /^  \\-/ {
      sub(/^ +/, "")
      at = match($0, /  +/)
      flag = substr($0, 1, at - 1)
      text = substr($0, at + RLENGTH)
      if (seen[flag, text]++) { sub(/=.*/, "", flag); shared = shared ", \\%" flag }
      else print ".TP\n.B " flag "\n\\&" text
      next
    }
    /^  porel / { sub(/^ +/, ""); print ".B " $0 "\n.br"; gap = 0; next }
    { sub(/^ +/, ""); print (gap ? ".PP\n" : "") "\\&" $0; gap = 0 }
    END { close_section() }'
}

sed '/^@COMMANDS@$/,$d' "$2"
for command in $("$1" --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p'); do
  echo ".SS $command"
  "$1" "$command" --help
done | help_as_roff
sed '1,/^@COMMANDS@$/d' "$2"
