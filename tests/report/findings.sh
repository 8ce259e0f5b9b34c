# shellcheck shell=bash
# Findings that must be true: roles need evidence, and shares are honest and free of units.
. "$top_srcdir/tests/support/cli.sh"
. "$top_srcdir/tests/trainer/simulate.sh"

summarised() {
    cofactor fit "$@" -o fit.h5 -q 2>/dev/null
    cofactor summary fit.h5 --json
}
shared='([.dimensions[] | select(.role == "shared")] | length)'

# Tables from different seeds are unrelated. At a level of 2%, three alarms in ten have odds of 0.001.
alarms=0
for seed in 1 2 3 4 5 6 7 8 9 10; do
    simulate one 40 "$seed" 1 12 10
    simulate other 40 $((seed + 100)) 1 12 10
    summarised 'cca(k=2)' one/a.csv other/b.csv >unrelated.json
    if [ "$(jq "$shared" unrelated.json)" -gt 0 ]; then
        alarms=$((alarms + 1))
        continue
    fi
    holds '.views | all(.variance_split | .predictable == 0 and .shared == 0)' unrelated.json
    contains unrelated.json 'no structure found'
done
[ "$alarms" -le 2 ] || fail "$alarms of 10 unrelated pairs share a dimension"

# One factor is shared, so the second canonical pair is chance.
simulate data 300 1 0.5
summarised 'cca(k=2)' data | holds "$shared == 1 and (.warnings | all(test(\"no structure\") | not))"

# What is called predictable is predicted on new rows, also from more columns than rows.
simulate wide 40 1 2 150 150
simulate new 1000 2 2 150 150
summarised ibfa wide >wide.json
cofactor predict fit.h5 new/a.csv --target b -o predicted.csv -q
holds ".views.b.variance_split.predictable - $(r2 predicted.csv new/b.csv) | fabs < 0.06" wide.json
cofactor select fit.h5 --from a --for b --top 3 --json >selected.json
holds '(.predictable + .ambiguous + .noise - 1 | fabs < 1e-9) and (.columns | length == 3)' selected.json
holds ".predictable - $(jq .views.b.variance_split.predictable wide.json) | fabs < 1e-9" selected.json

# A column's units change no share, even with one divisor for the view.
summarised 'ibfa(shared=1,private=1,scale=view)' data >before.json
edit data/a.csv '$2 *= 1000'
summarised 'ibfa(shared=1,private=1,scale=view)' data >after.json
jq -s 'map([.dimensions[].relevance[], .views[].variance_split[]])' before.json after.json |
    holds 'transpose | all(first - last | fabs < 1e-3)'

# The report's loadings are the standardised ones.
cofactor report fit.h5 -o report.html -q
loading=$(jq '[.views.a.estimates[] | select(.on == "x.1").standardised] | max_by(fabs)' after.json)
contains report.html ">$(printf %.2f "$loading")<"

summarised 'bayesian_ibfa(k=2)' data | holds '.warnings | any(test("upper bound is reached"))'
