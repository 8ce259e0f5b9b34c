#!/bin/sh
# Usage: configured.sh NAME WORD...
# Prints the C definition of configured_NAME, the list of the words.
printf 'const char *const configured_%s[] = {\n' "$1"
shift
for word; do
    printf '%s\n' "$word" | sed 's/[\\"?]/\\&/g; s/.*/    "&",/'
done
printf '    0};\n'
