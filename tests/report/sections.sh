# shellcheck shell=bash
# What the summary and the exported tables add for each kind of fit.
. "$top_srcdir/tests/support/cli.sh"
. "$top_srcdir/tests/trainer/simulate.sh"
simulate data 200 1 0.5

described() {
    cofactor fit "$@" -o fit.h5 -q
    cofactor summary fit.h5 >summary.txt
    cofactor summary fit.h5 --json >summary.json
    rm -rf tables
    cofactor export fit.h5 -o tables -q
    cofactor report fit.h5 -o report.html -q
}

# Estimates are in the data's units, so they follow a change of units and their z does not.
described 'fa(k=2)' a=data/a.csv --rotate oblimin --restarts 3
contains summary.txt 'free up to rotation'
holds '.statistics | .degrees_of_freedom == 4 and .rotations == 1 and .parameters == 23' summary.json
holds '(.correlations | length) == 1 and (.dimensions | all(.stability > 0.99))' summary.json
contains tables/estimates_a.csv 'id,on,estimate,se,z,standardised,standardised_se'
cp summary.json before.json
cp data/a.csv larger.csv
edit larger.csv 'for (d = 2; d <= NF; d++) $d *= 10'
described 'fa(k=2)' a=larger.csv --rotate oblimin
jq -s 'map(.views.a.estimates | [first, last])' before.json summary.json | holds '
    [.[1][0].estimate / .[0][0].estimate / 10, .[1][1].estimate / .[0][1].estimate / 100,
     .[1][0].z / .[0][0].z, .[1][1].z / .[0][1].z] | all(. - 1 | fabs < 1e-3)'

# The summary says what scale = auto chose, and nothing where it had no part.
cp data/a.csv units.csv
edit units.csv '$7 *= 1000'
described 'bayesian_fa(k=2,noise=isotropic)' a=units.csv
contains summary.txt "'a' is scaled by one divisor, except for 'a6'"
holds '.views.a.scale | test("except for .a6")' summary.json
described 'fa(k=2,scale=view)' a=data/a.csv
holds '.views.a | has("scale") | not' summary.json

# After an oblique rotation, a row's variances are still the diagonal of (Phi^-1 + W' Psi^-1 W)^-1.
echo 'model v { view a; latent x[2]; a ~ normal(linear(x), noise = diagonal); infer x = variational }' |
    tr ';' '\n' >v.cof
described v.cof a=data/a.csv --rotate promax
paste -d, tables/loadings_a.csv tables/columns_a.csv |
    awk -F, -v r="$(jq '.correlations[0].correlation' summary.json)" \
        -v sd="$(sed -n 2p tables/latents_sd.csv | cut -d, -f2)" '
        NR > 1 { a += $2 * $2 / $6; b += $2 * $3 / $6; c += $3 * $3 / $6 }
        END { p = 1 / (1 - r * r); a += p; b -= r * p; c += p
              exit (c / (a * c - b * b) / sd / sd - 1) ^ 2 > 1e-6 }' ||
    fail 'the rotated variances are not those of the rotated loadings'

described 'cca(k=2)' data
holds '.statistics.canonical_correlations | length == 2 and .[0] > 0.8 and .[1] < 0.4' summary.json
contains tables/directions_b.csv 'id,1,2'

described sparse_ibfa data
contains tables/inclusion_a.csv 'id,x.1,x.2'

cut -d, -f1,2 data/a.csv | sed '1s/a1/class/' >class.csv
edit class.csv '$2 = $2 > 0 ? "high" : "low"'
edit data/a.csv 'for (d = 2; d <= NF; d++) $d = int(4 * exp($d))'
described 'factorised_topics(k=4)' data/a.csv class.csv
holds '.topics | length == 4 and all(.words.a | length == 6) and (map(.share) | add - 1 | fabs < 1e-9)' summary.json
holds '.topics | map(select(.role == "private").class) | unique == ["high", "low"]' summary.json
contains report.html 'Confusion matrix'
contains tables/classes.csv 'id,high,low'
