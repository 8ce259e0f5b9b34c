# shellcheck shell=bash
# Queries walk the nodes: above runtime/train, nothing names a family, a kind of map or a prior, or
# reaches into one's own state.
. "$top_srcdir/tests/support/cli.sh"

named='cof_[a-z_]+_family|cof_(linear|gp|mlp|topics|distances)_(map|term|fitted)'
named+='|COF_(MAP|PRIOR)_[A-Z_]+|runtime/model/map/[a-z]+/[a-z_]+'
asked='(->|\.)form\>|(family|map|kind) [!=]= *&|cmp\([^)]*(family|map|kind)->name'

branches() { grep -rnE --include='*.[ch]' "\<($named)\>|$asked" "$@" || true; }

printf '%s\n' 'spec->form == 1' '&cof_normal_family' 'p == COF_PRIOR_GP' 'map->kind == &other' \
    '#include "runtime/model/map/gp/map.h"' 'strcmp(spec->family->name, "normal")' >planted.c
[ "$(branches planted.c | wc -l)" = 6 ] || fail 'a planted branch passes'

found=$(branches "$top_srcdir"/runtime/{infer,analyse,report,trainer})
[ -z "$found" ] || fail "ask the map, the family or the prior what it can do:"$'\n'"$found"
found=$(grep -rn '#include "runtime/train/' "$top_srcdir/runtime/infer" || true)
[ -z "$found" ] || fail "a query depends on a solver:"$'\n'"$found"
