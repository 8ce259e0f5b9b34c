#!/bin/bash
# A trainer, alone in a folder and with an empty environment, gives what `cofactor` gives.
. "${top_srcdir:?}/tests/support/cli.sh"
. "$top_srcdir/tests/compare/simulate.bash"
simulate data 40 1

# Neither the sanitisers nor clang's OpenMP can be linked statically.
kind=--static
! grep -q -e -fsanitize -e 'cc=.*clang' "$top_builddir/cofactor.pc" || kind=--portable

refuses 2 '--views left,right' cofactor build fa -o trainer
mkdir alone
cofactor build fa --views a,b $kind -o alone/trainer
[ $kind = --portable ] || ! ldd alone/trainer >ldd.txt 2>&1 || fail "it needs $(cat ldd.txt)"
(
    cd alone
    env -i ./trainer fit ../data -o fit.h5 -q
    env -i ./trainer predict fit.h5 ../data/a.csv --target b -o ../alone.csv -q
)
cofactor fit fa data -o fit.h5 -q
cofactor predict fit.h5 data/a.csv --target b -o usual.csv -q
paste -d, alone.csv usual.csv | awk -F, 'NR > 1 && ($2 - $9)^2 < 1e-8 { same++ } END { exit same != 40 }'
