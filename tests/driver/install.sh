#!/bin/bash
# An installation is complete, and works after it is moved.
. "${top_srcdir:?}/tests/support/cli.sh"
. "$top_srcdir/tests/compare/simulate.bash"
simulate data 30 1
export COFACTOR_CACHE=$scratch/cache

MAKEFLAGS='' make -s -C "$top_builddir" install-exec-am install-data-am DESTDIR="$scratch/staged" >make.log
mv staged 'moved here'
installed() { find "$scratch/moved here" -type f -path "*/$1" | grep . || fail "$1 is not installed"; }
command=$(installed bin/cofactor)
contains "$(installed man1/cofactor.1)" '.SS cofactor compare'
contains "$(installed pkgconfig/cofactor.pc)" '-lcofactor'

"$command" fit fa data -o fit.h5 -q
! grep -rqF -e "-I $top_srcdir " --include=recipe cache || fail "it used the source tree's headers"

# A new runtime is linked again.
touch "$(installed libcofactor.a)"
"$command" fit fa data -o fit.h5 2>log
contains log 'compiled fa'

# Every header that an installed header or a library model includes is installed too.
headers=$(dirname "$(installed cofactor/cofactor.h)")
for model in "$(dirname "$(installed models/mrd.cof)")"/*.cof; do
    "$command" emit "$model" --views a,b
done >emitted.c
grep -rh '^#include "' "$headers" emitted.c | cut -d'"' -f2 | sort -u >included
while read -r header; do
    [ -f "$headers/$header" ] || fail "$header is included, but not installed"
done <included

# shellcheck source=/dev/null
. "$(installed completions/cofactor)"
completes() {
    local expected=$1
    shift
    COMP_WORDS=("$command" "$@") COMP_CWORD=$#
    _cofactor "$command" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" || true
    [ "${COMPREPLY[*]}" = "$expected" ] || fail "'$*' completes to '${COMPREPLY[*]}'"
}
completes compare comp
completes --target compare --tar
completes 'mrd mrd_dynamics' fit mr
completes scg fit --optimiser s
