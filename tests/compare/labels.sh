#!/bin/bash
# A label target that the model lacks is read off its latents.
. "${top_srcdir:?}/tests/support/cli.sh"
. "$top_srcdir/tests/compare/simulate.bash"
simulate data 100 3

cofactor compare fa data --target labels --folds 2 --json -q >result.json
holds '.metric == "accuracy" and .higher_is_better and all(.rows[]; .kind != "oracle")' result.json
holds '.rows[0] | .from_latents and .error > 0.85 and .log_density_per_row > -0.4' result.json
holds '.rows[1].name == "mean" and .rows[1].error < 0.65 and all(.rows[2:][]; .error > 0.8)' result.json

# Numbers that --metric calls labels are kept out of `view ...` too, and score the same.
sed 's/east/1/; s/west/2/' data/labels.csv >side.csv
cofactor compare fa data/a.csv data/b.csv side.csv --target side --metric accuracy --folds 2 \
    --no-baselines --json -q | holds ".rows[0].error == $(jq '.rows[0].error' result.json)"

# Labels that have nothing to do with the rows are not learned.
awk -F, '{ print $1 "," (NR == 1 ? "parity" : NR % 2 ? "odd" : "even") }' data/a.csv >parity.csv
cofactor compare fa data parity.csv --target parity --no-baselines --json -q |
    holds '.rows[0].error < 0.65'
