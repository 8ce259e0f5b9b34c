#!/bin/bash
# A target, test rows and the baselines, against the single verbs and against awk.
. "${top_srcdir:?}/tests/support/cli.sh"
. "$top_srcdir/tests/compare/simulate.bash"
simulate train 60 11
simulate test 25 12
for folder in train test; do
    awk -F, '{ print $1 "," (NR == 1 ? "sequence" : int(NR / 13)) }' $folder/a.csv >$folder/sequence.csv
done

cofactor compare fa train --test test --target b --json -q >all.json
holds '[.rows[] | [.name, .kind]] == [["fa", "model"], ["mean", "baseline"],
    ["linear regression", "baseline"], ["ridge regression", "baseline"],
    ["gp regression", "baseline"],
    ["nearest neighbour", "baseline"], ["nearest neighbour with sequences", "baseline"],
    ["nearest neighbour in target space", "oracle"]]' all.json
holds '[.rows[].failure] | all(. == null)' all.json
holds 'all(.rows[2:5][]; .error < 0.45) and .rows[7].error < .rows[5].error' all.json
holds '.rows[3].log_density_per_row - .rows[2].log_density_per_row | fabs < 0.3' all.json

is_near() { holds "(.rows[] | select(.name == \"$1\").$2) - $3 | fabs < 1e-6" all.json; }
rmse() {
    paste -d, "$1" test/b.csv | awk -F, 'NR > 1 { for (d = 2; d <= 7; d++) sum += ($d - $(d + 7))^2 }
                                         END { printf "%.9f", sqrt(sum / 6 / (NR - 1)) }'
}
cofactor fit fa train -o fit.h5 -q
cofactor predict fit.h5 test --target b -o predicted.csv -q
is_near fa error "$(rmse predicted.csv)"
is_near fa log_density "$(cofactor score fit.h5 test --target b --json -q | jq .log_density)"

paste -d, train/a.csv train/b.csv | awk -F, 'NR == FNR { if (NR > 1) known[NR] = $0; next }
    { least = 1e300
      for (n in known) {
          split(known[n], cell); sum = 0
          for (d = 2; d <= 7; d++) sum += ($d - cell[d])^2
          if (sum < least) { least = sum; nearest = known[n] }
      }
      print substr(nearest, index(nearest, ",r") + 1) }' - test/a.csv >nearest.csv
is_near 'nearest neighbour' error "$(rmse nearest.csv)"

# Test columns are matched by name, and the target's test cells are never seen by a model.
quick() { cofactor compare fa train --target b --no-baselines --json -q "$@"; }
awk -F, -v OFS=, '{ print $1, $7, $6, $5, $4, $3, $2 }' test/a.csv >reversed.csv
quick --test a=reversed.csv --test test/b.csv >all.json
is_near fa error "$(rmse predicted.csv)"
awk -F, -v OFS=, 'NR > 1 { for (d = 2; d <= 7; d++) $d = 0 } 1' test/b.csv >zeros.csv
quick --test test/a.csv --test b=zeros.csv >all.json
is_near fa error "$(awk -F, 'NR > 1 { for (d = 2; d <= 7; d++) sum += $d^2 }
                             END { printf "%.9f", sqrt(sum / 6 / (NR - 1)) }' predicted.csv)"

# Folds from a file are the same as those rows given as a test set.
awk -F, '{ print $1 "," (NR == 1 ? "fold" : NR > 41 ? "last" : "") }' train/a.csv >folds.csv
mkdir early late
for view in a b; do
    head -n 41 train/$view.csv >early/$view.csv
    sed 2,41d train/$view.csv >late/$view.csv
done
quick --folds folds.csv --metric euclidean:3 >all.json 2>warnings
contains warnings 'never held out'
is_near fa error "$(cofactor compare fa early --test late --target b --metric euclidean:3 \
    --no-baselines --json -q | jq '.rows[0].error')"
