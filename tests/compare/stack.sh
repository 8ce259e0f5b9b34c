#!/bin/bash
# compare --save: the stack's row, and the file that predicts as it does.
. "${top_srcdir:?}/tests/support/cli.sh"
. "$top_srcdir/tests/compare/simulate.bash"
simulate data 80 3
simulate new 150 4
mkdir scratch
export TMPDIR=$PWD/scratch

# rmse PREDICTED TRUTH
rmse() {
    paste -d, "$1" "$2" | awk -F, 'NR > 1 { for (d = 2; d <= 7; d++) { s += ($d - $(d + 7))^2; n++ } }
        END { printf "%.12f\n", sqrt(s / n) }'
}
same() { echo "(.rows[-1].$1 - $2 | fabs) < 1e-6"; }

# The default line-up, with gaps in both tables.
for view in a b; do
    awk -F, -v OFS=, 'NR > 1 && NR % 9 == 0 { $(2 + NR % 2) = "" } 1' data/$view.csv >gaps.csv
    mv gaps.csv data/$view.csv
done
cofactor compare data --test new --target b --iterations 20 --save fit.h5 --json >result.json 2>log
holds '.rows[-1] | .name == "stack" and .kind == "stack" and .error < 0.4' result.json
holds '[.rows[].weight | values] | (add - 1 | fabs) < 1e-9 and min >= 0' result.json
holds 'all(.rows[]; .weight == null or .kind != "oracle")' result.json
[ -z "$(ls scratch)" ] || fail 'the trials left files behind'

# The file gives the test rows exactly the error and the density of the table.
cofactor predict fit.h5 new --target b -o b.csv --sd sd.csv -q
holds "$(same error "$(rmse b.csv new/b.csv)")" result.json
cofactor score fit.h5 new --target b --json -q >score.json
holds "$(same log_density "$(jq .log_density score.json)")" result.json
paste -d, b.csv new/b.csv sd.csv | awk -F, '
    NR > 1 { for (d = 2; d <= 7; d++) { inside += ($d - $(d + 7))^2 < (1.645 * $(d + 14))^2; n++ } }
    END { exit !(inside / n > 0.85 && inside / n < 0.96) }' || fail 'the intervals are not calibrated'

# The test rows' answers have no part in the weights.
mkdir other
cp new/a.csv other
awk -F, -v OFS=, 'NR > 1 { $2 *= -3 } 1' new/b.csv >other/b.csv
cofactor compare data --test other --target b --iterations 20 --json -q |
    holds "[.rows[].weight] == $(jq -c '[.rows[].weight]' result.json)"

# A row with nothing to go on is as uncertain as the column is wide.
printf 'id,a1,a2,a3,a4,a5,a6\nblank,,,,,,\nfull,0,0,0,0,0,0\n' >few.csv
cofactor predict fit.h5 a=few.csv --target b -o few_b.csv --sd few_sd.csv -q
awk -F, '$1 == "blank" && $2 > 0.8 || $1 == "full" && $2 < 0.5 { n++ } END { exit n != 2 }' few_sd.csv

cofactor summary fit.h5 --json |
    holds '.stack | .target == "b" and ([.members[].weight] | add) > 0.999'
cofactor report fit.h5 -o report.html -q
contains report.html 'Stack that predicts b'
cofactor embed fit.h5 new -o latents.csv 2>log
contains log "is a stack that predicts 'b'; this answer is of its model"

# The file is guarded like any output.
echo precious >mine.h5
if cofactor compare fa data --target b --save mine.h5 2>log; then fail 'a file was replaced'; fi
contains mine.h5 precious

# A curved target needs a GP, which keeps its training rows.
awk -F, '{ print $1 "," (NR == 1 ? "y" : $4 * $4) }' data/a.csv >curved.csv
cofactor compare fa data/a.csv curved.csv --target curved --folds 3 --save curved.h5 --json -q 2>log |
    holds '.rows[] | select(.name == "gp regression") | .weight > 0.8'
contains log 'curved.h5 holds training rows'
cofactor summary curved.h5 --json | holds '.stack.holds_training_rows'

# Labels, with named models and folds.
cofactor compare fa data --target labels --folds 3 --save labels.h5 --json -q 2>log |
    holds '.rows[-1] | .kind == "stack" and .error > 0.85 and .log_density_per_row > -0.4'
cofactor predict labels.h5 new --target labels -o sides.csv -q
contains sides.csv 'id,side,p.east,p.west'
paste -d, sides.csv new/labels.csv |
    awk -F, 'NR > 1 { right += $2 == $6 && ($3 + $4 - 1)^2 < 1e-12 } END { exit right < 130 }'

# Categories among the predictors go to the line-up's regressions, and do not fail its models.
sed '1s/side/origin/' data/labels.csv >origin.csv
cofactor compare data origin.csv --target b --folds 2 --iterations 5 --save mixed.h5 --json 2>log |
    holds 'all(.rows[]; .failure == null)'
contains log 'only the regressions take origin'
cofactor predict mixed.h5 data/a.csv origin.csv --target b -o mixed.csv -q
awk -F, 'NR > 1 && $2 != "" { n++ } END { exit n != 80 }' mixed.csv

# Without a target, the file is the best model's own fit.
cofactor compare fa data --set k=1,2 --folds 2 --save best.h5 --json -q |
    holds 'all(.rows[]; .kind == "model") and .rows[1].best'
cofactor summary best.h5 --json | holds '.stack == null and (.dimensions | length) == 2'
