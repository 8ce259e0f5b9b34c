#!/bin/bash
# The choice and the ridge baseline ignore the columns' units; least squares needs enough rows.
. "${top_srcdir:?}/tests/support/cli.sh"
. "$top_srcdir/tests/compare/simulate.bash"
simulate data 80 5

# The target gains a column of noise, which would drown the others' errors in large units.
for unit in 1 1000; do
    mkdir $unit
    awk -F, -v OFS=, -v CONVFMT=%.12g -v unit=$unit 'NR > 1 { $2 *= unit } 1' data/a.csv >$unit/a.csv
    awk -v CONVFMT=%.12g -v unit=$unit '{ print $0 "," (NR == 1 ? "b7" : unit * sin(NR * NR)) }' \
        data/b.csv >$unit/b.csv
    cofactor compare 'fa(scale=columns)' $unit --set k=1,2 --target b --folds 3 --json -q >$unit.json
    holds '.metric == "rmse" and .criterion == "column_r2" and [.rows[:2][].best] == [false, true]' $unit.json
done
jq -s 'map([.rows[] | select(.kind == "model" or .name == "ridge regression").criterion])' {1,1000}.json |
    holds 'transpose | length == 3 and all(.[0] - .[1] | fabs < 1e-4)'
holds '.rows[] | select(.name == "ridge regression") | .criterion > 0.6' 1.json
cofactor compare 'fa(scale=columns)' 1000 --target b --folds 3 --metric column_r2 --no-baselines --json -q |
    holds ".rows[0].error - $(jq '.rows[1].criterion' 1000.json) | fabs < 1e-9"

simulate few 9 5
cofactor compare 'fa(scale=columns)' few --target b --folds 3 -q >table.txt 2>warnings
contains table.txt 'least squares does not apply to 6 predictor columns and only 6 training rows'
grep -Eq '^ridge regression +baseline +0\.' table.txt || fail "no ridge in: $(cat table.txt)"
