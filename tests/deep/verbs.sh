#!/bin/bash
# Latents with parents under the gradient solver. Student's t with many degrees of freedom is normal,
# so maximum likelihood is another route to the same numbers.
# shellcheck source=tests/support/cli.sh
. "$top_srcdir/tests/support/cli.sh"
. "$top_srcdir/tests/structural/simulate.bash"
cat >exact.cof <<'MODEL'
model paths {
  view a, b
  input age
  latent late[2], early[1]
  early ~ normal(linear(age))
  late ~ normal(linear(early, age), noise = full)
  a[y1..y3] ~ normal(linear(early), noise = diagonal)
  a[y4, y6] ~ normal(linear(late[1]), noise = diagonal)
  a[y5] ~ normal(linear(late[2]), noise = diagonal)
  b ~ normal(linear(late[2]), noise = diagonal)
}
MODEL
sed -E '/^  [ab]/ { s/normal/student/; s/noise/df = 10000, noise/ }' exact.cof >bound.cof

near() { jq -n "$1 - $2" | holds "fabs < $3"; }
value() { cofactor summary "$1" --json | jq "$2"; }

cofactor fit -q exact.cof a.csv b.csv age.csv -o exact.h5
cofactor fit -q bound.cof a.csv b.csv age.csv -o bound.h5
cofactor summary bound.h5 >summary.txt
contains summary.txt 'variational estimates'
cofactor summary bound.h5 --json | holds ".objective.value < $(value exact.h5 .objective.value)"
for number in '.paths[0].estimate * 10' '.paths[0].standardised' '.total_effects[0].standardised'; do
    near "$(value bound.h5 "$number")" "$(value exact.h5 "$number")" 0.02
done

# The fit's paths, signs and correlations are those that it draws from, and scores by.
awk 'BEGIN { print "id,years"; for (n = 1; n <= 8000; n++) print "r" n "," 20 + n % 41 }' >ages.csv
cofactor sample -q bound.h5 age=ages.csv -o drawn
cofactor fit -q exact.cof drawn/a.csv drawn/b.csv age=ages.csv -o again.h5
for number in '.paths[1].estimate' '.paths[2].estimate' '.latent_covariances[0].standardised'; do
    near "$(value again.h5 "$number")" "$(value bound.h5 "$number")" 0.07
done
for table in a b; do head -n 101 drawn/$table.csv >$table.csv; done
head -n 101 ages.csv >age.csv
near "$(cofactor score -q bound.h5 a.csv b.csv age.csv --json | jq .log_density)" \
    "$(cofactor score -q again.h5 a.csv b.csv age.csv --json | jq .log_density)" 3

refuses 2 "has parents" cofactor fit bound.cof a.csv b.csv age.csv --batch 50 -o no.h5

# A deep model that is stopped resumes to the end of an unbroken run.
"$top_srcdir/examples/align/simulate" curved 40 40 curved
deep=('deep_mrd(k=2,hidden=2,inducing=6)' curved --iterations 30 --restarts 4 --threads 1 -q)
cofactor fit "${deep[@]}" -o unbroken.h5 2>/dev/null
cofactor fit "${deep[@]}" -o stopped.h5 --checkpoint 0 2>/dev/null &
while [ ! -e stopped.h5 ] && kill -0 $! 2>/dev/null; do sleep 0.01; done
kill -USR1 $! 2>/dev/null || true
wait $! || true
cofactor fit "${deep[@]}" -o stopped.h5 --resume 2>/dev/null
near "$(value stopped.h5 .objective.value)" "$(value unbroken.h5 .objective.value)" 1e-9
value stopped.h5 .dimensions |
    holds 'map(select(.latent != "x" and .role != "off").from_parents) | length > 0 and all(. > 0 and . <= 1)'
