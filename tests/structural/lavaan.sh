#!/bin/bash
# Path models and groups against lavaan 0.6.14, on simulated rows: sem() with std.lv = TRUE, and with
# missing = "ml" where there are gaps.
# shellcheck source=tests/support/cli.sh
. "$top_srcdir/tests/support/cli.sh"
. "$top_srcdir/tests/structural/simulate.bash"
cp "$top_srcdir/tests/structural/models.cof" .

# agrees FILTER NUMBERS: each number that the filter lists, to 0.001.
agrees() {
    holds "[[$1], [$2]] | transpose | all(.[0] - .[1] | fabs < 0.001)" summary.json
}

# fits MODEL NUMBERS DATA...: the log-likelihood, degrees of freedom, CFI, RMSEA and SRMR.
fits() {
    cofactor fit -q "models.cof:$1" "${@:3}" -o "$1.h5" --force
    cofactor summary "$1.h5" --json >summary.json
    agrees '.objective.value, (.statistics | .degrees_of_freedom, .cfi, .rmsea, .srmr)' "$2"
    holds '.warnings == []' summary.json
}

four='.estimate, .se, .standardised, .standardised_se'
path=".paths[] | select(.to == \"late.1\" and .from == \"early.1\") | $four"
covariance=".residual_covariances[] | select(.column == \"a.y2\" and .with == \"b.y7\") | $four"
effects="(.indirect_effects, .total_effects)[] | select(.to == \"late.1\") | $four"
loading=".views.a.estimates[] | select(.group == \"south\" and .column == \"y6\" and .on == \"f.2\") | $four"

fits chain '-5522.1970, 16, 1, 0, 0.0249' a.csv b.csv age.csv
agrees "$path" '0.8971, 0.1010, 0.7496, 0.0483'
agrees "$covariance" '4.2959, 0.8211, 0.4166, 0.0616'
agrees "$effects" '0.0436, 0.0072, 0.3439, 0.0476, 0.0091, 0.0078, 0.0716, 0.0611'

fits chain '-5055.4642, 16, 1, 0, 0.0225' a=gaps.csv b.csv age.csv
agrees "$path" '0.8940, 0.1069, 0.7509, 0.0516'
agrees "$covariance" '4.4462, 0.8940, 0.4156, 0.0659'
agrees "$effects" '0.0442, 0.0075, 0.3487, 0.0494, 0.0084, 0.0079, 0.0663, 0.0618'

fits configural '-4576.0827, 16, 0.9741, 0.0951, 0.0348' a.csv site.csv
agrees "$loading" '-5.3228, 0.5710, -0.8030, 0.0437'
fits configural '-4096.7317, 16, 0.9846, 0.0650, 0.0357' a=gaps.csv site.csv
agrees "$loading" '-5.4733, 0.6028, -0.8208, 0.0451'

fits strong '-4578.1566, 24, 0.9787, 0.0704, 0.0410' a.csv site.csv
agrees ".paths[0] | $four" '0.5937, 0.1489, 0.5300, 0.1362'
agrees ".latent_covariances[1] | $four" '0.8492, 0.1838, 0.6918, 0.0679'

cofactor compare -q models.cof:strong models.cof:configural models.cof:tied a.csv site.csv --folds 2 \
    --json >summary.json
holds '[.rows[].likelihood_ratio.against] == [null, "strong", null]' summary.json
holds '.rows[2].parameters < .rows[0].parameters and .rows[2].objective.value < .rows[0].objective.value' summary.json
agrees '.rows[].likelihood_ratio | select(.) | .chi_square, .degrees_of_freedom, .p_value' \
    '4.1478, 8, 0.8435'
