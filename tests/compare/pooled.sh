#!/bin/bash
# weights = pooled: one weight a column, shared by the kernels, which finds the column that matters.
. "${top_srcdir:?}/tests/support/cli.sh"
cat >two.cof <<'COF'
model pooled(weights = pooled, ard = true) {
  input a
  view b
  b ~ normal(gp(a, kernel = linear + matern32, weights = weights, ard = ard, inducing = all))
}
model alike = pooled(ard = false)
COF
awk 'function uniform() { state = state * 48271 % 2147483647; return state / 2147483647 }
    BEGIN {
        state = 7
        print "id,c1,c2,c3,c4,c5,c6,c7,c8" >"a.csv"
        print "id,y" >"b.csv"
        for (n = 1; n <= 90; n++) {
            line = "r" n
            for (d = 1; d <= 8; d++) line = line "," (x = 4 * uniform() - 2)
            print line >"a.csv"
            print "r" n "," sin(2 * x) + 0.3 * uniform() >"b.csv"
        }
    }'
cofactor compare two.cof a.csv b.csv --target b --metric r2 --folds 2 --no-baselines --json -q |
    holds '.rows[0].error > 0.8 and .rows[1].error < 0.5 and .rows[0].objective.kind == "logposterior"'
