#!/bin/bash
# The verbs of path models and groups, each against another route to the same number.
# shellcheck source=tests/support/cli.sh
. "$top_srcdir/tests/support/cli.sh"
. "$top_srcdir/tests/structural/simulate.bash"
cp "$top_srcdir/tests/structural/models.cof" .

# near A B TOLERANCE
near() { jq -n "$1 - $2" | holds "fabs < $3"; }
value() { cofactor summary "$1" --json | jq "$2"; }

# Training works with the columns' covariance, and score with the precision of latents and columns.
cofactor fit -q models.cof:chain a=gaps.csv b.csv age.csv -o chain.h5
cofactor fit -q models.cof:configural a=gaps.csv site.csv -o groups.h5
near "$(cofactor score -q chain.h5 a=gaps.csv b.csv age.csv --json | jq .log_density)" \
    "$(value chain.h5 .objective.value)" 1e-6
near "$(cofactor score -q groups.h5 a=gaps.csv site.csv --json | jq .log_density)" \
    "$(value groups.h5 .objective.value)" 1e-6

# b is one column, so its prediction gives its density; its noise correlates with one of a's.
cofactor predict -q chain.h5 a=gaps.csv age.csv --target b -o mean.csv --sd sd.csv
near "$(paste -d, b.csv mean.csv sd.csv |
    awk -F, 'NR > 1 { s -= 0.9189385332 + log($6) + (($2 - $4) / $6) ^ 2 / 2 } END { printf "%.6f", s }')" \
    "$(cofactor score -q chain.h5 a=gaps.csv b.csv age.csv --target b --json | jq .log_density)" 1e-3
cofactor select -q chain.h5 --from a --for b --json | holds '.predictable > 0.35'

# y2 tells of b by its noise, and so is worth more in a panel than y1 and y3 of the same factor.
cofactor select -q chain.h5 --from a --for b --top 3 --jointly >panel.csv
contains panel.csv y2

# Many drawn rows give the parameters back, to about four standard errors.
awk 'BEGIN { print "id,years"; for (n = 1; n <= 20000; n++) print "r" n "," 20 + n % 41 }' >ages.csv
cofactor sample -q chain.h5 age=ages.csv -o drawn
cofactor fit -q models.cof:chain drawn/a.csv drawn/b.csv age=ages.csv -o again.h5
for number in '.paths[1].estimate' '.residual_covariances[1].standardised'; do
    near "$(value again.h5 "$number")" "$(value chain.h5 "$number")" 0.05
done

refuses 1 "input 'age'" cofactor embed chain.h5 a.csv
sed 's/^r7,.*/r7,east/' site.csv >other.csv
refuses 1 "row 'r7' has no value for the input 'site'" cofactor impute groups.h5 a=gaps.csv site=other.csv -o filled
refuses 1 "level 'east' of input 'site'" cofactor fit models.cof:configural a.csv site=other.csv -o no.h5

cofactor export -q chain.h5 -o tables
contains tables/residual_covariances.csv a.y2,b.y7
cofactor report -q chain.h5 -o page.html
contains page.html "Path diagram"

# With one group it is factor analysis, rotation and standard errors included.
sed 's/south/north/' site.csv >one.csv
cofactor fit -q models.cof:exploratory a.csv site=one.csv --rotate oblimin -o dense.h5
cofactor fit -q 'fa(k=2)' a.csv --rotate oblimin -o rows.h5
numbers='[.objective.value, .statistics.parameters, .statistics.srmr, .correlations[0].correlation,
          (.views.a.estimates[:12][] | .estimate, .se),
          (.views.a.estimates[] | select(.on == "noise variance") | .standardised, .standardised_se)]'
same() { jq -n "[$(value "$1" "$numbers"), $(value "$2" "$numbers")]" | holds 'transpose | all(.[0] - .[1] | fabs < 1e-3)'; }
same dense.h5 rows.h5
cofactor summary rows.h5 >summary.txt
contains summary.txt "Rotation: oblimin"
! grep -E 'shared|private' summary.txt || fail "a fit of one view speaks of sharing"

# The rows' covariance matrix gives the rows' fit.
awk -F, 'NR > 1 { for (i = 2; i <= 7; i++) { m[i] += $i; for (j = 2; j <= i; j++) s[i, j] += $i * $j } }
    END { print "id,y1,y2,y3,y4,y5,y6"
          for (i = 2; i <= 7; i++) {
              printf "y%d", i - 1
              for (j = 2; j <= 7; j++) printf j <= i ? ",%.10g" : ",", (s[i, j] - m[i] * m[j] / 300) / 299
              print "" } }' a.csv >matrix.csv
refuses 1 "--covariance a=N" cofactor fit 'fa(k=2)' a=matrix.csv -o no.h5
refuses 1 "more than 6 rows" cofactor fit 'fa(k=2)' a=matrix.csv --covariance a=6 -o no.h5
cofactor fit -q 'fa(k=2)' a=matrix.csv --covariance a=300 --rotate oblimin -o matrix.h5
same matrix.h5 rows.h5
cofactor export -q matrix.h5 -o published
[ ! -e published/latents.csv ] || fail "a matrix has no rows to score"
