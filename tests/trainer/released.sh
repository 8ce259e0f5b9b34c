# shellcheck shell=bash
# Fits in released/vN were written in format version N, one for each engine, from the tables of
# `simulate data 40` (counts: int(4 exp y)). Each must answer every verb, and predict as it did then.
# Never write one again: add another beside it.
. "$top_srcdir/tests/support/cli.sh"
. "$top_srcdir/tests/trainer/simulate.sh"
simulate new 8 2
cp -r new counts
for view in a b; do edit counts/$view.csv 'for (d = 2; d <= NF; d++) $d = int(4 * exp($d))'; done

for packed in "$top_srcdir"/tests/trainer/released/v*/*.h5.gz; do
    gzip -dc "$packed" >fit.h5
    [[ $packed = */lda.h5.gz ]] && rows=counts || rows=new
    cofactor summary fit.h5 --json | holds '.rows == 40 and .finished'
    cofactor predict fit.h5 "$rows"/a.csv --target b -o predicted.csv -q
    r2 predicted.csv "${packed%.h5.gz}.csv" | holds '. > 0.9999'
    cofactor embed fit.h5 "$rows" -o latents.csv -q
    cofactor score fit.h5 "$rows" --json -q | holds '.log_density | type == "number"'
    cofactor impute fit.h5 "$rows"/a.csv -o filled -q
    cofactor sample fit.h5 --rows 3 -o drawn -q
    cofactor select fit.h5 --from a --for b -q >/dev/null
    cofactor export fit.h5 -o tables -q
    cofactor report fit.h5 -o report.html -q
done

# A fit of the small GP model that SIGTERM stopped. The engines' state has changed since.
simulate data 40
gzip -dc "$top_srcdir/tests/trainer/released/v1/unfinished/mrd.h5.gz" >fit.h5
cofactor summary fit.h5 --json | holds '.rows == 40 and (.finished | not)'
cofactor predict fit.h5 new/a.csv --target b -o predicted.csv -q 2>log
all_numbers predicted.csv
refuses 1 "must start again" cofactor fit "$small_gp" data -o fit.h5 --resume
cofactor fit "$small_gp" data -o fit.h5 --iterations 2 -q 2>log

# A model that is refused today, since its three blocks were fitted as uncorrelated.
gzip -dc "$top_srcdir/tests/trainer/released/v1/refused/correlated.h5.gz" >fit.h5
cofactor summary fit.h5 --json | holds '.rows == 40 and (.dimensions | length) == 3'
