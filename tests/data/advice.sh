#!/usr/bin/env bash
# Tables that could mislead: each is read as the clean one is, or refused with advice that works.
# shellcheck source=tests/support/cli.sh
. "${top_srcdir:?}/tests/support/cli.sh"

# Forty rows of answers from 1 to 5, with gaps, in the order that STEP gives.
answers() {
    awk -v step="$1" -v gap="$2" 'BEGIN {
        for (i = 0; i < 40; i++) {
            n = i * step % 40
            printf "%d,%d,%d,%s\n", 101 + n, 1 + n % 5, 1 + int(n * n / 3) % 5, n % 7 ? 1 + int(n / 3) % 5 : gap
        }
    }'
}
fit() { cofactor fit 'ppca(k=1)' "$@" --threads 1 -q -o f.h5; }
objective() { cofactor summary f.h5 --json | jq -c '[.rows, (.objective | tostring | .[:8])]'; }
gives_clean() {
    fit "$@"
    [ "$(objective)" = "$clean" ] || fail "'$*' gave $(objective), not $clean"
}

{ echo id,p,q,r && answers 1 ''; } >clean.csv
fit y=clean.csv
clean=$(objective)
holds '.objective != null' <(cofactor summary f.h5 --json)
cofactor embed f.h5 y=clean.csv -q >clean.out

# Ids under any name, and codes for gaps. New rows are read as the training rows were.
{ echo code,p,q,r && answers 1 -99; } >coded.csv
refuses 1 "add --id 'code'" fit y=coded.csv
refuses 1 'add --missing y=-99' fit y=coded.csv --id code
gives_clean y=coded.csv --id code --missing y=-99
cofactor embed f.h5 y=coded.csv -q | cmp - clean.out
fit y=coded.csv --as-is y
cofactor embed f.h5 y=coded.csv -q | head -2 | grep -q '^1,'
{ echo SampleID,p,q,r && answers 1 refused; } >words.csv
refuses 1 'name it with --missing' fit y=words.csv
gives_clean y=words.csv --missing refused
refuses 1 "add --id 'SampleID'" fit y=words.csv:2..3

{ echo 'Say "when' && cat clean.csv; } | iconv -t UTF-16 >wide.csv
refuses 1 'add --encoding UTF-16' fit y=wide.csv
gives_clean y=wide.csv --encoding UTF-16 --skip y=1
refuses 2 'no such encoding' fit y=wide.csv --encoding none
refuses 2 '--skip takes a number' fit y=clean.csv --skip few

{ echo 7157,956,4609 && answers 1 '' | cut -d, -f2-; } >genes.csv
refuses 1 'say which with --header y=yes' fit y=genes.csv
gives_clean y=genes.csv --header y=yes

printf ',p,q,r\np,1,.5,.4\nq,.5,1,.3\nr,.4,.3,1\n' >square.csv
refuses 1 'add --as-is y' fit y=square.csv
fit y=square.csv --as-is y 2>/dev/null

refuses 1 'every model failed' cofactor compare 'ppca(k=1)' y=coded.csv --id code --threads 1 -q
contains refused.out 'add --missing y=-99'
cofactor compare 'ppca(k=1)' y=coded.csv --id code --missing -99 --threads 1 -q >/dev/null

cat >timed.cof <<'END'
model timed {
  view y
  input t
  latent x[1]
  x ~ gp(t)
  y ~ normal(linear(x))
}
END
awk -F, 'NR == 1 { print "id,t"; next } { print $1 "," (NR % 2 ? "dawn" : "dusk") }' clean.csv >t.csv
refuses 1 'have no order' cofactor fit timed.cof y=clean.csv t.csv -o t.h5
