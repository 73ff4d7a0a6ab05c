#!/bin/sh
# Stands in for the `ps` of macOS, which shows no environment for the system's own programs, such as `sh` and `sleep`.
# Each row gets the program's path in front, which decides, and is cut off again.
/bin/ps "$1" -o exe:200= -o "$3" | /usr/bin/awk '
  { program = $1; sub(/^[^ ]+( \(deleted\))? +/, "") }
  program ~ /^(-$|\/(usr\/)?s?bin\/)/ { print $1, $2, $3, $4, $5, $6; next }
  { print }'
