#!/bin/bash
# The cache of compiled models.
. "${top_srcdir:?}/tests/support/cli.sh"
. "$top_srcdir/tests/compare/simulate.bash"
simulate data 30 1
export COFACTOR_CACHE="$scratch/a cache"
entries() { find "$COFACTOR_CACHE" -mindepth 1 -maxdepth 1 | wc -l; }

# Two processes race for one trainer, and leave one object and one program.
cofactor fit fa data -o one.h5 2>one.log &
cofactor fit fa data -o two.h5 2>two.log
wait $!
cat one.log two.log >log
contains log 'compiled fa in'
[ "$(entries)" = 2 ] || fail "the cache holds $(ls "$COFACTOR_CACHE")"

# Nothing is compiled again, for the model or for its fit.
cofactor fit fa data -o one.h5 2>log
cofactor summary one.h5 >summary.txt 2>>log
if grep -q compiled log || [ "$(entries)" != 2 ]; then fail "it compiled again: $(cat log)"; fi

# A compiler's failure is told, and leaves nothing behind.
refuses 1 'install gcc or clang' env CC=no-such-compiler cofactor fit fa data -o one.h5
refuses 1 'could not build the model' env COFACTOR_CFLAGS=-fno-such-flag cofactor fit fa data -o one.h5
[ "$(entries)" = 2 ] || fail "a failure left $(ls "$COFACTOR_CACHE")"
refuses 1 'set COFACTOR_CACHE' env COFACTOR_CACHE=data/a.csv cofactor fit fa data -o one.h5

# Past its limit, it drops what has not been used lately, and nothing that is not its own.
mkdir "$COFACTOR_CACHE/mine"
touch -d '2 hours ago' "$COFACTOR_CACHE"/*
COFACTOR_CACHE_MB=0 cofactor compare fa data -q >table.txt
[ -z "$(find "$COFACTOR_CACHE" -name trainer)" ] || fail "the old trainer was kept"
[ -d "$COFACTOR_CACHE/mine" ] || fail "a stranger's folder was removed"
