# shellcheck shell=bash
# A trainer's command line: what each verb writes, where, and with which exit status.
. "$top_srcdir/tests/support/cli.sh"
. "$top_srcdir/tests/trainer/simulate.sh"
export OMP_NUM_THREADS=1

simulate train 80
simulate new 30 2
header() { [ "$(head -n 1 "$1")" = "$2" ] || fail "$1 begins $(head -n 1 "$1"), not $2"; }
lines() { [ "$(wc -l <"$1")" = "$2" ] || fail "$1 has $(wc -l <"$1") lines, not $2"; }

cofactor build ibfa --views a,b -o trainer 2>/dev/null
./trainer fit train -o fit.h5 --restarts 3 >fit.out 2>fit.log
lines fit.out 0
contains fit.log "train/a.csv"
contains fit.log "saved in fit.h5"
./trainer summary fit.h5 --json >summary.json
holds '.model == "ibfa" and .rows == 80 and .converged and .objective.kind == "loglik"' summary.json
holds '.warnings | length == (unique | length)' summary.json
./trainer summary fit.h5 --json --threshold 1 | holds '.dimensions | all(.role == "off")'

# One seed gives one result, from `cofactor` and from a trainer alike.
cofactor fit ibfa train -o again.h5 --restarts 3 -q 2>/dev/null
cofactor summary again.h5 --json | holds "del(.seconds) == $(jq 'del(.seconds)' summary.json)"
./trainer fit train -o short.h5 --iterations 1 -q 2>short.log
contains short.log "raise --iterations"
! grep -v warning: short.log || fail "--quiet printed a note"

./trainer predict fit.h5 new --target b --sd sd.csv >b.csv 2>predict.log
contains predict.log "withheld"
header b.csv id,b1,b2,b3,b4,b5
header sd.csv id,b1,b2,b3,b4,b5
r2 b.csv new/b.csv | holds '. > 0.4'
./trainer predict fit.h5 a=- --target b -q <new/a.csv | cmp - b.csv
./trainer predict fit.h5 new --target b --modes 2 -o modes.csv -q
header modes.csv id,mode,probability,b1,b2,b3,b4,b5
./trainer embed fit.h5 new -o x.csv -q
header x.csv id,x.1,x.2,own.a.1,own.a.2,own.b.1,own.b.2
./trainer embed fit.h5 new -o x.npy -q
contains x.npy "(30, 6)"

./trainer score fit.h5 train --json -o rows.csv -q >score.json
holds ".rows == 80 and (.log_density - $(jq .objective.value summary.json) | fabs) < 1e-4" score.json
header rows.csv id,log_density

edit new/a.csv 'if (NR == 2) $2 = ""'
./trainer impute fit.h5 new -o filled -q
all_numbers filled/a.csv filled/sd/a.csv
./trainer sample fit.h5 --rows 7 -o drawn -q
lines drawn/a.csv 8
./trainer sample fit.h5 --latent x.csv --mean -o decoded -q
r2 decoded/b.csv new/b.csv | holds '. > 0.95'
./trainer select fit.h5 --from a --for b --top 2 -q >top.csv
header top.csv column,relevant,irrelevant,noise
lines top.csv 3
./trainer export fit.h5 -o tables -q
[ -n "$(ls tables)" ]
./trainer report fit.h5 --labels train/a.csv:a1 -o report.html -q
contains report.html "<svg"

# A rotation changes the loadings, and neither the likelihood nor a prediction.
./trainer fit train -o rotated.h5 --restarts 3 --rotate varimax -q 2>/dev/null
./trainer summary rotated.h5 --json | holds ".objective == $(jq .objective summary.json)"
./trainer predict fit.h5 train --target b -o plain.csv -q
./trainer predict rotated.h5 train --target b -o rotated.csv -q
r2 rotated.csv plain.csv | holds '. > 0.999999'
./trainer export rotated.h5 -o rotated -q
! diff -rq tables rotated >/dev/null || fail "--rotate changed nothing"

./trainer predict --help | grep -- --modes >/dev/null
refuses 2 "usage:" ./trainer
refuses 2 "no verb 'fits'" ./trainer fits
refuses 2 "fit needs -o FIT" ./trainer fit train
refuses 2 "fit needs DATA" ./trainer fit -o no.h5
refuses 2 "did you mean --restarts?" ./trainer fit train -o no.h5 --restart 2
refuses 2 "whole number from 1" ./trainer fit train -o no.h5 --restarts 0
refuses 2 "one of auto|lbfgs|scg|adam" ./trainer fit train -o no.h5 --optimiser newton
refuses 2 "cofactor build ibfa --set shared=3 --views a,b" ./trainer fit train -o no.h5 --set shared=3
refuses 2 "cofactor build ibfa --views a,c" ./trainer fit train -o no.h5 --views a,c
refuses 2 "would be lost" ./trainer embed fit.h5 new -o fit.h5
refuses 2 "would be lost" ./trainer impute fit.h5 new -o new
refuses 2 "--sd needs a file of its own" ./trainer embed fit.h5 new -o x.csv --sd x.csv
refuses 1 "choose from a, b" ./trainer predict fit.h5 new --target c
refuses 1 "use impute" ./trainer predict fit.h5 new/b.csv --target b
refuses 1 "absent.h5" ./trainer summary absent.h5
[ ! -e no.h5 ]

cofactor fit bayesian_ibfa train -o other.h5 -q 2>/dev/null
refuses 1 "other.h5 is a fit of another model" ./trainer summary other.h5
