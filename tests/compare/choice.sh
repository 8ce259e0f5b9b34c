#!/bin/bash
# Grids, folds, the best row, failing variants and the four outputs.
. "${top_srcdir:?}/tests/support/cli.sh"
. "$top_srcdir/tests/compare/simulate.bash"
simulate data 120 7

cofactor compare fa data --set k=1..3 --json -o table.csv --report page.html >views.json 2>notes
contains notes 'view a: data/a.csv'
contains notes 'skipped data/labels.csv'
holds '[.rows[].name] == ["fa(k=1)", "fa(k=2)", "fa(k=3)"]' views.json
holds '.metric == "r2" and .higher_is_better and .targets == ["a", "b"] and .folds == 5' views.json
holds '[.rows[] | select(.best).name] == ["fa(k=2)"]' views.json
holds '[.rows[].within_one_se] == [false, true, true]' views.json
holds '.rows[1] | .shared == 2 and .private == 0 and .log_density_kind == "exact"
       and (.error - (.error_by_target | add / 2) | fabs) < 1e-12' views.json
contains table.csv 'fa(k=2),model,r2,'
contains page.html '<svg'

# The objective and the criteria are those of a fit to all the rows.
cofactor fit fa data -o fit.h5 -q
cofactor summary fit.h5 --json >summary.json
# shellcheck disable=SC2016
jq -s . views.json summary.json | holds '.[0].rows[1] as $row | .[1] |
    ($row.objective.value - .objective.value | fabs) < 1e-6 and ($row.bic - .statistics.bic | fabs) < 1e-6'

# The seed decides the folds; the number of jobs at a time does not.
errors() { cofactor compare fa data --json -q "$@" | jq -c '.rows[0] | [.error, .error_se]'; }
[ "$(errors --threads 1)" = "$(errors --threads 3)" ] || fail "the result depends on the jobs"
[ "$(errors --seed 2)" != "$(errors)" ] || fail "the seed does not change the folds"

# With one view, cells are hidden. The noise sets a floor of 0.3 that no honest score can pass.
cofactor compare fa a=data/a.csv --json -q |
    holds '.held_out == "cells" and .metric == "rmse" and (.rows[0].error | . > 0.3 and . < 0.5)'

# A variant that does not compile, or that fails on these data, is a row; the others finish.
cat >several.cof <<'COF'
model good = fa(k = 2)
model wrong = fa(noise = sideways)
model counts {
  view a, b
  latent x[1]
  a, b ~ poisson(linear(x, prior = ard))
}
COF
cofactor compare several.cof data >table.txt 2>errors.txt
grep -Eq '^good +best' table.txt || fail "no best row in: $(cat table.txt)"
contains table.txt 'wrong failed: '
contains table.txt 'counts must be whole numbers'
refuses 1 'every model failed' cofactor compare several.cof:counts data
