#!/bin/bash
# Counts and ratings as a user gives them: exposures, declared levels, and what is refused.
# shellcheck source=tests/support/cli.sh
. "$top_srcdir/tests/support/cli.sh"

"$top_srcdir/examples/counts/simulate" . 90 60 7
cat >m.cof <<'END'
model m {
  view rna, answers
  input size
  latent x[2]

  rna ~ negative_binomial(linear(x, prior = ard), exposure = size)
  answers[often] ~ ordinal(linear(x, prior = ard), levels = [never, "at times", always])
  answers[stars] ~ ordinal(linear(x, prior = ard))
}
END
awk -F, 'NR == 1 { print "id,size"; next } { s = 0; for (i = 2; i <= NF; i++) s += $i; print $1 "," s }' rna.csv >size.csv
awk -F, 'NR == 1 { print "id,often,stars"; next }
    { print $1 "," ($3 == "A" ? "never" : $3 == "B" ? "at times" : "always") "," NR % 4 * 5 }' cells.csv >answers.csv
cofactor build m.cof -o m
./m fit rna.csv answers.csv size.csv -o m.h5 -q --threads 1

./m summary m.h5 --json | holds '.views.answers.cut_points | (.stars | length == 3 and . == sort) and (.often | length == 2)'
./m predict m.h5 rna.csv size.csv --target answers -o told.csv -q
contains told.csv 'often,p.often.never,p.often.at times,p.often.always,stars,p.stars.0,p.stars.5,p.stars.10,'
right=$(paste -d, answers.csv told.csv | awk -F, '$2 == $5 && ($6 + $7 + $8 - 1) ^ 2 < 1e-8' | wc -l)
[ "$right" -ge 80 ] || fail "only $right of 90 answers were told from the counts"

# Rows that are streamed resume from where they rested, and end at the same bound.
./m fit rna.csv answers.csv size.csv --batch 45 -o streamed.h5 -q --threads 1
./m summary streamed.h5 --json | holds "(.objective.value - $(./m summary m.h5 --json | jq .objective.value)) | fabs < 1"

# Quantiles are counts and levels, and two of them hold the truth about as often as they should.
for p in 0.05 0.95; do
    ./m predict m.h5 answers.csv size.csv --target rna --quantile $p -o "rna$p.csv" -q
    ./m predict m.h5 rna.csv size.csv --target answers --quantile $p -o "answers$p.csv" -q
done
paste -d, rna0.05.csv rna.csv rna0.95.csv | awk -F, 'NR > 1 { for (i = 2; i <= 61; i++) {
        odd += $i != int($i); n++; held += $i <= $(i + 61) && $(i + 61) <= $(i + 122) } }
    END { exit odd || held / n < 0.88 || held / n > 0.98 }' || fail "the intervals of counts are wrong"
[ "$(cut -d, -f6 answers0.05.csv answers0.95.csv | uniq | xargs)" = 'stars 0 stars 15' ] || fail "the intervals of ratings are wrong"
awk -F, -v OFS=, 'NR > 1 && NR % 3 == 0 { $2 = "" } 1' rna.csv >gaps.csv
./m impute m.h5 rna=gaps.csv answers.csv size.csv --quantile 0.5 -o medians -q
./m embed m.h5 medians/rna.csv size.csv -o z.csv -q
[ "$(cut -d, -f3- medians/rna.csv)" = "$(cut -d, -f3- rna.csv)" ] || fail "a quantile replaced a known count"
refuses 2 'above 0 and below 1' ./m impute m.h5 rna.csv size.csv --quantile 1 -o medians

# Twice the exposure gives twice the counts.
awk -F, -v OFS=, 'NR > 1 { $2 *= 2 } 1' size.csv >double.csv
./m predict m.h5 answers.csv size.csv --target rna -o once.csv -q
./m predict m.h5 answers.csv size=double.csv --target rna -o twice.csv -q
paste -d, once.csv twice.csv | awk -F, 'NR > 1 && ($63 / $2 - 2) ^ 2 > 1e-8 { exit 1 }'
refuses 1 "depends on the input 'size'" ./m embed m.h5 rna.csv -o z.csv

for count in -1 2.5 1e13; do
    awk -F, -v OFS=, -v count="$count" 'NR == 5 { $3 = count } 1' rna.csv >bad.csv
    refuses 1 "column 'g2' of view 'rna'" ./m fit rna=bad.csv answers.csv size.csv -o bad.h5
    contains refused.err 'bad.csv:5:'
done
sed '4s/,.*/,0/' size.csv >bad.csv
refuses 1 'an exposure must be above 0' ./m fit rna.csv answers.csv size=bad.csv -o bad.h5
sed '3s/always/mostly/' answers.csv >bad.csv
refuses 1 "holds 'mostly'" ./m fit rna.csv answers=bad.csv size.csv -o bad.h5
sed 's/^\(c[0-9]*\),\([a-z ]*\),.*/\1,\2,\2/' answers.csv >bad.csv
refuses 1 'whose order is unknown' ./m fit rna.csv answers=bad.csv size.csv -o bad.h5

wrong() {
    echo "model m { view y; input t; latent x[2]; y ~ $2 }" | tr ';' '\n' >wrong.cof
    refuses 1 "$1" cofactor check wrong.cof
}
wrong 'it can be nothing else' 'poisson(linear(x, t), exposure = t)'
wrong 'is total, none or an input' 'poisson(linear(x, t), exposure = x)'
wrong 'is given twice' 'ordinal(linear(x, t), levels = [1..3, 2])'
wrong 'two or more' 'ordinal(linear(x, t), levels = 5)'
